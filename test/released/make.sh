#!/usr/bin/env bash
# make.sh BUILD CANARY: has the release in the folder BUILD write stored/. See README.md.
set -euo pipefail
program=$1/bin/sandpact.js canary=$2 stored=$(realpath "$(dirname "$0")")/stored
mkdir /tmp/acme
trap 'rm -rf /tmp/acme' EXIT
mkdir -p /tmp/acme/{app,reports}
cd /tmp/acme/app
export XDG_STATE_HOME=/tmp/acme/state SANDPACT_LOG=/tmp/acme/state/calls.jsonl GIT_CONFIG_GLOBAL=/dev/null
export GIT_{AUTHOR,COMMITTER}_NAME=test GIT_{AUTHOR,COMMITTER}_EMAIL=test@sandpact.test

sandpact() { node -- "$program" "$@"; }
# report NAME ARG...: NAME starts with the name of its schema.
report() { sandpact "${@:2}" --json >"../reports/$1.json" || (($? == 1)); }
put() { mkdir -p "$(dirname "$1")" && cat >"$1"; }
grant() { sed -i "s|^trustEnvelope:|&\n  $2|" "templates/$1/template.yaml"; }
online() {
  sed -i '/allowedEgressDomains: \[\]/d; s/allowNetworkEgress: false/allowNetworkEgress: true/' "templates/$1/template.yaml"
  grant "$1" "allowedEgressDomains: [$2]\n  notes: It reads the team's code."
}
approve() {
  report "gate.$1" gate "$1"
  sed -i 's|approvedBy: ""|approvedBy: "@acme/security"|; s|^date: .*|date: 2026-01-05\nexpires: 2999-12-31|' "templates/$1/trust-gate-v$2.md"
}

git init -q -b main
echo .sandpact-schema/ >.gitignore
report setup.init init

# A registry: one gate, two gates, a child with its own, and an archived template.
report setup.new new builder --runtime docker
online builder '"*.acme.test", "db.test:5432", 203.0.113.0/24'
sed -i '/allowHostMounts/d; /Mounts: \[\]/d' templates/builder/template.yaml
grant builder 'allowHostMounts: true\n  readOnlyMounts: [{ hostPath: /srv/data, containerPath: /data }]\n  writableMounts: [{ hostPath: /srv/cache, containerPath: /cache }]'
sed -i 's/capAdd: \[\]/capAdd: [CHOWN]/' templates/builder/template.yaml
approve builder 1
sandpact new reviewer --runtime e2b
online reviewer git.acme.test
approve reviewer 1
grant reviewer 'secretSlots: [REVIEW_TOKEN]'
approve reviewer 2
echo '# triage' | put templates/triage/README.md
put templates/triage/template.json <<<'{ "id": "triage", "version": "1.0.0", "extends": "reviewer", "description": "Sorts incoming issues.", "status": "active" }'
approve triage 1
sandpact new retired --from reviewer
sed -i 's|approvedBy: ""|approvedBy: "@acme/security"|; s|^date: .*|date: 2026-01-05|' templates/retired/trust-gate-v1.md
report setup.archive archive retired

put sandpact.yaml <<'END'
templates: [templates]
rules:
  image-unpinned: "off"
policy:
  runtimes: [bubblewrap, docker, e2b]
  grants: ["egress:*.acme.test", "egress:db.test:5432", "egress:203.0.113.0/24", "secret:REVIEW_TOKEN", "mount:rw:/srv", "mount:rw:.", "cap:*", root]
  limits: { timeoutSeconds: 3600 }
checks:
  - { id: short-id, message: An id has at most 7 letters., schema: { properties: { id: { maxLength: 7 } } } }
waivers:
  - { rule: short-id, file: templates/reviewer/template.yaml, reason: Programs use this id. }
END

put golden/too-long.yaml <<'END'
title: a sandbox may not live for two hours
template: triage
change: { set: { compute.timeoutSeconds: 7200 } }
expect: [{ rule: policy-limit, subject: "limit:timeoutSeconds" }]
END
put golden/other-secret.yaml <<'END'
title: no gate lifts the policy
template: default
change: { set: { trustEnvelope.secretSlots: [DEPLOY_TOKEN] }, approve: ["secret:DEPLOY_TOKEN"] }
expect: [{ rule: policy-grant, subject: "secret:DEPLOY_TOKEN" }]
END
put golden/unraised.yaml <<'END'
title: a widening needs a higher version
template: default
diff: true
change: { set: { trustEnvelope.secretSlots: [REVIEW_TOKEN] }, approve: ["secret:REVIEW_TOKEN"] }
expect: [version-not-raised]
END
put golden/device.yaml <<'END'
title: a device is reported
audit: true
change:
  config: { policy: {} }
  write:
    compose.yaml: "services: { a: { image: a, network_mode: none, devices: [/dev/fuse] } }"
expect: [{ rule: audit-device, subject: "host:device" }]
END

# Files with no template, whose findings `audit --waive` records.
put compose.yaml <<'END'
services:
  monitor:
    image: monitor:1
    privileged: true
    pid: host
    network_mode: host
    volumes: ["/var/run/docker.sock:/var/run/docker.sock", "~/.aws:/aws:ro", "/etc:/host/etc"]
  media:
    image: media:1
    devices: [/dev/fuse, /dev/dri]
    cap_add: [SYS_ADMIN, NET_ADMIN]
    security_opt: [seccomp=unconfined, apparmor=unconfined]
  web:
    image: web:1
    ports: ["8080:80", "127.0.0.1:9090:90", "5353:53/udp", "7000-7002:7000-7002"]
    environment: [API_TOKEN, DB_PASSWORD]
    volumes: [".:/app", "..:/above:ro", "/opt/a,b:/odd:ro"]
END
put .devcontainer/devcontainer.json <<'END'
{
  "image": "debian:12",
  "initializeCommand": "./prepare.sh",
  "runArgs": ["--device=/dev/kvm", "--ipc=host"],
  "appPort": [3000],
  "features": { "ghcr.io/devcontainers/features/docker-in-docker:2": {}, "features.test/own:1": {} },
  "containerEnv": { "GIT_TOKEN": "${localEnv:GIT_TOKEN}" }
}
END
put deploy/pod.yaml <<'END'
apiVersion: v1
kind: Pod
metadata: { name: agent }
spec:
  hostPID: true
  volumes: [{ name: logs, hostPath: { path: /var/log } }]
  containers:
    - name: main
      image: agent:1
      ports: [{ containerPort: 80, hostPort: 8081 }]
      securityContext: { capabilities: { add: [SYS_PTRACE] } }
      volumeMounts: [{ name: logs, mountPath: /logs }]
END
report audit.unwaived audit
sandpact audit --waive "Known at adoption." --until 2999-12-31

echo one >notes.txt
echo old >old.txt
git add -A
git commit -qm Start
git cat-file commit HEAD >../commit

run() { sandpact run default --canary "$canary" --shell -- "$1" </dev/null; }
run 'echo two >>notes.txt; rm old.txt; printf "\0\1\2" >data.bin; echo true >tool.sh; chmod +x tool.sh'
run 'mkdir .github; echo "* @acme/all" >.github/CODEOWNERS; exit 3' || (($? == 3))
run true
report boot boot default --canary "$canary"
for command in validate audit golden list review; do report $command $command; done
for id in builder reviewer triage; do report show.$id show $id; done
report plan plan reviewer
report compare plan reviewer --compare
report recall recall "incoming issues"
report explain explain gate-unapproved
report pick pick "review a pull request"
sed -i 's/REVIEW_TOKEN/&, DEPLOY_TOKEN/' templates/reviewer/template.yaml
sed -i 's/pid: host/ipc: host/' compose.yaml
report diff diff --base main
report validate.failed validate
git checkout -q .

rm -rf .git .sandpact-schema "$stored"
cp -r /tmp/acme "$stored"
find "$stored" -type f -exec mv {} {}.stored \;

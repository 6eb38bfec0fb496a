#!/bin/sh
# TOP QUESTION [REVISION...]: asks the workspace's own git, which writes nothing. With no git or no
# repository, every answer is empty.
cd "$1" || exit
command -v git >/dev/null && [ -e .git ] || exit 0
ask() { git --git-dir=.git -c core.fsmonitor= "$@"; }

question=$2
shift 2
case $question in
  tracked) ask ls-files -z ;;
  # 1 means that the branch has no commit yet.
  head) ask rev-parse -q --verify HEAD || [ $? = 1 ] ;;
  unmerged)
    ask rev-parse -q --verify HEAD >/dev/null && set -- --no-merged HEAD
    ask for-each-ref "$@" --format='%(refname:short)' refs/heads refs/stash
    ;;
  commits) printf '%s\n' "$@" | ask pack-objects -q --threads=1 --revs --stdout ;;
esac

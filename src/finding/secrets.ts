const MASK = "•";
export const NAMED_VALUE = "the value of a secret-like name";

/** Each pattern's first group is the secret, and takes linear time to match. */
const SECRET_FORMATS: readonly (readonly [kind: string, pattern: RegExp])[] = [
  ["a GitHub token", /\b(gh[pousr]_[A-Za-z0-9]{20,}|github_pat_\w{20,})/],
  ["a GitLab token", /\b(glpat-[\w-]{20,})/],
  ["an AWS access key", /\b((?:AKIA|ASIA)[A-Z0-9]{16})\b/],
  ["a Google credential", /\b(AIza[\w-]{35}|ya29\.[\w-]{30,})/],
  [
    "a model provider's API key",
    /(?<![\w-])(sk-(?:(?:ant|proj|svcacct|or)-[\w-]{16,}|[A-Za-z0-9]{20,}))/,
  ],
  ["a Stripe key", /\b([sr]k_(?:live|test)_[A-Za-z0-9]{16,})/],
  ["a Slack token", /\b(xox[abeprs]-[A-Za-z0-9-]{10,}|xapp-\d-[A-Za-z0-9-]{10,})/],
  ["a Slack webhook", /hooks\.slack\.com\/services\/(T\w+\/B\w+\/\w{16,})/],
  ["an npm token", /\b(npm_[A-Za-z0-9]{30,})/],
  ["a PyPI token", /\b(pypi-AgE[\w-]{30,})/],
  ["a Hugging Face token", /\b(hf_[A-Za-z0-9]{30,})/],
  ["a sandbox provider's API key", /\b((?:e2b|dtn)_[A-Za-z0-9]{32,}|fm[12][ar]?_[\w+/=]{40,})/],
  ["a JSON Web Token", /(?<![\w-])(eyJ[\w-]{8,}\.eyJ[\w-]{8,}\.[\w-]{8,})/],
  ["a bearer token", /\bBearer ((?=[\w.~+/-]{0,64}\d)[\w.~+/-]{20,}=*)/],
  ["a basic credential", /[Aa]uthorization: Basic ([A-Za-z0-9+/]{12,}=*)/],
  [
    "a password in a URL",
    /:\/\/[^\s:/@]{0,128}:(?!(?:pass(?:word)?|PASS(?:WORD)?|x+|\.+)@)([^\s/@$<{*•][^\s/@]{0,255})@/,
  ],
  // 32 hex digits are the public key of an error tracker's address.
  ["a token in a URL", /https?:\/\/(?![a-f\d]{32}@)((?=[\w-]{0,64}\d)[\w-]{20,255})@/],
  ["a private key", /(-----BEGIN [A-Z ]{0,20}PRIVATE KEY(?: BLOCK)?-----[\s\S]*?(?=-----END|$))/],
];

const ANY_SECRET = new RegExp(SECRET_FORMATS.map(([, { source }]) => source).join("|"), "gd");
/** Almost no text holds a secret, and to learn that is far cheaper than to list them. */
const HAS_SECRET = new RegExp(ANY_SECRET.source);

export interface SecretSpan {
  readonly kind: string;
  readonly start: number;
  readonly end: number;
}

/** Where `text` holds something in the format of a known kind of secret. */
export function findSecrets(text: string): SecretSpan[] {
  if (!HAS_SECRET.test(text)) return [];
  return Array.from(text.matchAll(ANY_SECRET), (match) => {
    const group = match.findIndex((part, index) => index > 0 && part !== undefined);
    const [start, end] = match.indices?.[group] ?? [match.index, match.index + match[0].length];
    return { kind: SECRET_FORMATS[group - 1]?.[0] ?? "a secret", start, end };
  });
}

/** Hides the spans. Every offset and line break stays, so that places still hold. */
export function mask(text: string, spans: readonly { start: number; end: number }[]): string {
  if (spans.length === 0) return text;
  let masked = "";
  for (const { start, end } of spans.toSorted((a, b) => a.start - b.start)) {
    masked += text.slice(masked.length, start);
    masked += text.slice(masked.length, end).replace(/[^\n]/g, MASK);
  }
  return masked + text.slice(masked.length);
}

export function maskSecrets(text: string): string {
  return mask(text, findSecrets(text));
}

const SECRET_WORD =
  /(?:^|_)(?:[A-Z]*(?:TOKEN|SECRET|PASSWORD|PASSWD|PASSPHRASE|APIKEY)|CREDENTIALS?|PASS|PAT|(?<=._)PWD|(?<=._)KEY|(?<=._)AUTH$|AUTHORIZATION$|COOKIES?$)(?=_|\d|$)/;
/** Most plurals count or name things, as INPUT_TOKENS and SORT_KEYS do. */
const SEVERAL_SECRETS =
  /(?:(?:^|_)(?:API|ACCESS|AUTH|BEARER|APP|CLIENT|ADMIN|PRIVATE|SIGNING|ENCRYPTION|JWT|WEBHOOK)_?(?:KEY|TOKEN|SECRET)|_PASSWORD)S$/;
const OTHER_PLURAL = /(?<!PUBLIC|GPG|PGP|AUTHORIZED|HOST|CACHE)_(?:KEY|TOKEN|SECRET)S$/i;
const GENERATED = /^(?=[\w-]{0,64}\d)[\w-]{0,16}[A-Za-z\d]{20}/;
/** Endings that describe a secret rather than hold one, as in TOKEN_FILE. */
const ABOUT_A_SECRET =
  /_(?:FILE|PATH|DIR|URL|URI|ENDPOINT|HOST|NAME|TYPE|MODE|LIMIT|COUNT|LENGTH|SIZE|TTL|BUDGET|PREFIX|HEADER|ENABLED|REQUIRED|SLOTS|STORE|HELPER)$/;
const NOT_SECRET =
  /(?:^|_)(?:PUBLIC|PUBLISHABLE|GPG|CACHE|SORT|PRIMARY|PARTITION)_KEY$|^MAX_|_(?:DISABLE|DONT|SKIP)_|^GOOGLE_APPLICATION_CREDENTIALS$/;

/** Endings that leave no doubt, unlike those of x-secret-owner or projectKey. */
const SURELY_SECRET =
  /(?:TOKEN|SECRET|PASSWORD|PASSWD|PASSPHRASE|(?:^|_)(?:CREDENTIALS?|PASS|PAT|PWD)|(?:API|ACCESS|SECRET|PRIVATE|SIGNING|ENCRYPTION|MASTER)_?KEY)_?\d*$/;
/** What documentation writes in a secret's place. */
const STAND_IN = /^(?:[$<{`•]|%\w+%|your[-_]|https?:\/\/)|(?:\.{3}|…|\*{3})$|^x+$/i;
/** `$NAME`, `${name}` or `$(command)`, and not a password that starts with a dollar sign. */
const REFERENCE = /^\$(?:[{(]|[A-Z_][A-Z\d_]*\b)/;

export function isReference(text: string): boolean {
  return REFERENCE.test(text);
}

/** As in DBPASS and DB_PW, and not in BYPASS or PW_BROWSER. */
const PASSWORD_IN_SHORT =
  /(?<![A-Z])(DB|PG|(?:MY)?SQL|REDIS|MONGO|LDAP|SMTP|MAIL|S?FTP|SSH|VNC|ADMIN|ROOT|USER|KEY|STORE)(?:PASS|PWD?)(?![A-Z])|(?<=.)_PW$/;

function wordsOf(name: string): string {
  return name
    .replace(/([a-z])([A-Z])/g, "$1_$2")
    .replace(/[.-]/g, "_")
    .toUpperCase()
    .replace(PASSWORD_IN_SHORT, "$1_PWD");
}

/** Whether a name and its value make a secret in free-form data or prose, where names prove less. */
export function isNamedSecret(name: string, value: string): boolean {
  if (!holdsSecret(name, value) || STAND_IN.test(value)) return false;
  const looksGenerated = value.length >= 16 && /\d/.test(value) && /[a-z]/i.test(value);
  return looksGenerated || SURELY_SECRET.test(wordsOf(name));
}

/** Where `text` has `API_TOKEN=abc`, as in a command line or a connection string. */
export function findAssignedSecrets(text: string): SecretSpan[] {
  if (!text.includes("=")) return [];
  const names = /(?<![\w.-])([\w.-]+)=["']?/g;
  const values = /[^\s"'&]*/y;
  const spans: SecretSpan[] = [];
  for (let match = names.exec(text); match; match = names.exec(text)) {
    const [, name = ""] = match;
    if (!hasSecretWord(name)) continue;
    const start = names.lastIndex;
    values.lastIndex = start;
    const [word = ""] = values.exec(text) ?? [];
    const end = start + word.length;
    const value = word.replace(/[;,)]$|(?<!\.)\.$/, "");
    if (value !== "" && isNamedSecret(name, value)) spans.push({ kind: NAMED_VALUE, start, end });
    names.lastIndex = end;
  }
  return spans;
}

/** Each name that SECRET_WORD matches has one of these in it. */
const SECRET_STEM = /TOKEN|SECRET|PASS|KEY|CREDENTIAL|PAT|PW|AUTH|COOKIE/;

function hasSecretWord(name: string): boolean {
  if (name.length > 128 || !SECRET_STEM.test(name.toUpperCase())) return false;
  const words = wordsOf(name);
  return (
    (SECRET_WORD.test(words) || SEVERAL_SECRETS.test(words)) &&
    !ABOUT_A_SECRET.test(words) &&
    !NOT_SECRET.test(words)
  );
}

const SWITCH = /^(?:true|false|yes|no|on|off|enabled?|disabled?|none|[01])$/i;
const NUMBER = /^-?\d{1,10}(?:\.\d{1,6})?(?:ms|[smhdwk%])?$/;
/** Words with no digit among them, or one short word such as RS256. */
const PLAIN_NAME =
  /^(?:[A-Za-z]{1,16}(?:[-_.:/ ]{1,3}[A-Za-z]{1,16}){0,7}|[A-Za-z]{1,8}-?\d{1,3})$/;

/** Names that say which kind of setting they hold. */
const OF_A_SWITCH =
  /(?:^|_)(?:USE|ENABLED?|DISABLED?|SKIP|BYPASS|ALLOW|FORCE|ENFORCE|REQUIRES?|ALWAYS|NO|IS|HAS)_(?:[A-Z\d]+_){0,3}(?:AUTH|AUTHORIZATION|COOKIES?)$|^(?:USE|ENABLE|DISABLE|ALLOW|REQUIRE)_(?:[A-Z]+_)?(?:PASSWORD|TOKEN|KEY)_(?:LOGIN|RESET|ROTATION|REFRESH)$|(?:^|_)(?:SECURE|HTTPONLY|SAMESITE)_COOKIES?$|(?:^|_)(?:ANONYMOUS|MUTUAL|IAM)_AUTH$|_(?:DUMMY|DISABLED?|ENABLE)$/;
/** Endings that name a way of doing things, whatever the value is. */
const OF_A_MODE = /_(?:ALGORITHM|PROVIDER|METHOD|BACKEND|STRATEGY|SCHEME|POLICY|FORMAT|MECHANISM)$/;
const OF_A_NUMBER =
  /_(?:SECONDS|SECS?|MS|MINUTES|MINS?|HOURS|DAYS|EXPIRY|EXPIRES(?:_IN)?|EXPIRATION|LIFETIME|AGE|TIME|TIMEOUT|DURATION|INTERVAL|THRESHOLD|RATE|ROUNDS|ITERATIONS|RETRIES|ATTEMPTS|MAX|BITS|PORT|VERSION|WINDOW|PERIOD|DELAY|LEEWAY|SKEW|VALIDITY|COST|HISTORY|LEN)$/;
const OF_A_NAME =
  /(?:^|_)(?:PROJECT|ORG|ORGANIZATION|ISSUE|SPACE|OBJECT|STATE|LOCK|QUEUE|ROW|FOREIGN|RANGE|SHARD|INDEX|LOOKUP|LABEL|TAG|TOPOLOGY|IDEMPOTENCY|ROUTING|BINDING|GROUP|DEDUP|MESSAGE|CONFIG)_KEY$|_(?:ISSUER|AUDIENCE|ALGORITHM|PROVIDER|METHOD|BACKEND|SCOPES?|FORMAT|ENCODING|REGION|POLICY|STRATEGY|SOURCE|HASHERS?|ENCODER|VALIDATORS?|SCHEME|MANAGER|CACHE|STORAGE|DRIVER|ENGINE|CLASS|LOCATION|NAMESPACE|TABLE|FIELD|PARAM|ENV|VAR)$/;

/**
 * Whether a variable holds a secret, in a template or an audited file: its name says so, and its
 * value is no switch, number or plain name. A value that is not known is taken for what the name says.
 */
export function holdsSecret(name: string, value: string | undefined): boolean {
  if (!hasSecretWord(name)) return OTHER_PLURAL.test(name) && GENERATED.test(value ?? "");
  const words = wordsOf(name);
  if (value === undefined)
    return ![OF_A_SWITCH, OF_A_NUMBER, OF_A_MODE].some((kind) => kind.test(words));
  if (SWITCH.test(value)) return false;
  if (SURELY_SECRET.test(words)) return true;
  // Such a variable as often holds a cookie's name, as SESSION_COOKIE=sid does.
  if (/COOKIES?$/.test(words) && PLAIN_NAME.test(value)) return false;
  if (!NUMBER.test(value)) return !(OF_A_NAME.test(words) && PLAIN_NAME.test(value));
  // A PIN is a password too, and so is 123456.
  const asPassword = /PASSW|PASSPHRASE|PWD|(?:^|_)PASS_/.test(words) ? /^\d{3,}$/ : /^\d{6,}$/;
  return !OF_A_NUMBER.test(words) && !OF_A_NAME.test(words) && asPassword.test(value);
}

/** Whether a name alone says that its value is a secret. */
export const isSecretName = (name: string): boolean => holdsSecret(name, undefined);

/** What follows a name on its line: a quoted value, a plain one, or nothing. */
const ASSIGNED = /"(?:[^"\\\n]|\\.)*"?|'(?:[^'\n]|'')*'?|[^\s{[].*|$/my;

const HAS_DEFAULT = /^\$\{(?:(?:localEnv|env):\w+:|\w+:?-)[^$}]/;
/** What parts two words of a command: spaces, or the end of a list's item in any style. */
const GAP = String.raw`(?:["']?(?:,\s{0,64}|\n[ \t]{0,64}- )|[ \t]+)\\?["']?`;
/** A quoted word, or a bare one. It ends where a shell would run something, so that no command is hidden. */
const WORD = String.raw`(?![-$])((?<=')[^'\n]{1,255}(?=')|(?:[^\s"'\\;|&\x60$,\]]|[,\]$](?![\s,\]}({]|$))+)`;
/** A variable's default, and a flag's value in the next word or the next item of a list. */
const NAME_THEN_VALUE = [
  /\$\{(?:localEnv|env):(\w{1,128}):([^${}\n]+)/dg,
  /\$\{(\w{1,128}):?-([^${}\n]+)/dg,
  // `--secret id=name` only says where one is.
  new RegExp(String.raw`(?<![\w-])--([\w-]{1,128})${GAP}(?!(?:id|type|src)=)${WORD}`, "dg"),
];

const afterFlag = (command: string, flag: string) =>
  new RegExp(String.raw`\b(?:${command})\b[^\n;|&]{0,256}?[\s"',]${flag}${WORD}`, "dg");
/** Where a secret has no name: after a short flag of some commands, and as all of a URL's login. */
const BY_POSITION = [
  afterFlag(
    "curl",
    String.raw`(?:-[a-zA-Z]{0,8}[uU]|--(?:proxy-)?user)(?:${GAP}|=)?[^\s:]{0,128}:`,
  ),
  afterFlag("login|sshpass|mongo(?:sh|dump|restore)?", `-p(?:${GAP}|=)?`),
  afterFlag("(?:mysql|mariadb)(?:dump|admin)?", "-p"),
  afterFlag("redis-cli", `-a${GAP}`),
  /https?:\/\/?(?![a-z.-]{1,19}@)([\w.~%+=-]{1,255})@/dg,
];

/** Hides whatever a text assigns to a secret-like name. This needs no parse, so it also guards broken files. */
export function maskAssignments(text: string): string {
  const names = /(?<![\w.-])([\w.-]+)(?:["'][ \t]*:|:(?=\s)|[ \t]*=)[ \t]*/g;
  const spans: { start: number; end: number }[] = [];
  for (let name = names.exec(text); name; name = names.exec(text)) {
    if (!hasSecretWord(name[1] ?? "")) continue;
    const start = names.lastIndex;
    ASSIGNED.lastIndex = start;
    const opening = text.slice(start, start + 128).replace(/^["']/, "");
    if (isReference(opening) && !HAS_DEFAULT.test(opening)) continue;
    if (!ASSIGNED.test(text)) continue;
    names.lastIndex = endOfValue(text, name.index, ASSIGNED.lastIndex);
    const value = text.slice(start, names.lastIndex).replace(/^(["'])(.*)\1$/, "$2");
    if (holdsSecret(name[1] ?? "", value)) spans.push({ start, end: names.lastIndex });
  }
  return mask(text, [...spans, ...secretArguments(text)]);
}

/** Hides the single words of a command line that are secrets, and leaves all the others. */
export const maskArguments = (text: string): string => mask(text, secretArguments(text));

/** Where a script passes a secret as a word, such as `--token abc`. This is a finding, so names prove less. */
export function findSecretArguments(script: string): SecretSpan[] {
  return secretArguments(script, isNamedSecret).map((span) => ({
    ...span,
    kind: "a secret as a command's argument",
  }));
}

function secretArguments(
  text: string,
  isSecret: (name: string, value: string) => boolean = holdsSecret,
): { start: number; end: number }[] {
  const matchesOf = (patterns: RegExp[]) => patterns.flatMap((each) => [...text.matchAll(each)]);
  const named = matchesOf(NAME_THEN_VALUE).filter(([, name = "", value = ""]) =>
    isSecret(name, value),
  );
  return [...named, ...matchesOf(BY_POSITION)].map(({ indices }) => {
    const [start, end] = indices?.at(-1) ?? [0, 0];
    return { start, end };
  });
}

/** A value that reaches the end of its line goes on through the lines indented past its name. */
function endOfValue(text: string, nameStart: number, end: number): number {
  if (text[end] !== "\n") return end;
  const column = nameStart - (text.lastIndexOf("\n", nameStart) + 1);
  const nextLine = /\n+( *)(.*)/y;
  let last = end;
  nextLine.lastIndex = end;
  while ((nextLine.exec(text)?.[1]?.length ?? 0) > column) last = nextLine.lastIndex;
  return last;
}

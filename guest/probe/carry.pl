# Joins its input and output to a port of the loopback, until either ends: PORT
use Socket;
socket(S, AF_INET, SOCK_STREAM, 0) or exit 2;
connect(S, pack_sockaddr_in($ARGV[0], INADDR_LOOPBACK)) or exit 1;
binmode $_ for STDIN, STDOUT, S;
select((select($_), $| = 1)[0]) for STDOUT, S;
vec($both, $_, 1) = 1 for fileno(STDIN), fileno(S);
while (select($ready = $both, undef, undef, undef) > 0) {
  ($from, $to) = vec($ready, fileno(S), 1) ? (\*S, \*STDOUT) : (\*STDIN, \*S);
  sysread($from, $bytes, 65536) or last;
  print $to $bytes;
}

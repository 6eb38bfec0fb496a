# Sends its input, and prints the start of the reply: ADDRESS PORT COUNT SECONDS
# It ends as bash under `timeout` would: 1 if it cannot connect, and 124 if the time runs out.
use Socket qw(:DEFAULT inet_pton pack_sockaddr_in6);
($address, $port, $left, $wait) = @ARGV; $| = 1; undef $/;
$SIG{PIPE} = "IGNORE"; $SIG{ALRM} = sub { exit 124 }; alarm $wait;
$peer = $address =~ /:/ ? pack_sockaddr_in6($port, inet_pton(AF_INET6, $address))
  : pack_sockaddr_in($port, inet_aton($address));
socket(S, sockaddr_family($peer), SOCK_STREAM, 0) or exit 2;
connect(S, $peer) or exit 1;
syswrite(S, <STDIN>);
while ($left > 0 && sysread(S, $bytes, $left)) { print $bytes; $left -= length $bytes }

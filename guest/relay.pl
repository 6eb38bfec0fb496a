# Leads a loopback port to a unix socket: SOCKET PORT
# One process serves all connections, so that it does not eat into a process limit.
use Socket;
($path, $port) = @ARGV;
$SIG{PIPE} = "IGNORE";
socket($server, AF_INET, SOCK_STREAM, 0);
setsockopt($server, SOL_SOCKET, SO_REUSEADDR, 1);
bind($server, pack_sockaddr_in($port, INADDR_LOOPBACK)) && listen($server, 128) or exit 1;
sub advance {
  my ($from, $to, $data) = @$_;
  if (length $data) {
    vec($writable, fileno $to, 1) or return 1;
    my $sent = send($to, $data, MSG_DONTWAIT);
    defined $sent or return $!{EAGAIN};
    $_->[2] = substr($data, $sent);
    return 1;
  }
  return 1 if !vec($readable, fileno $from, 1) || sysread($from, $_->[2], 65536);
  shutdown($to, 1);
  return 0;
}
while (1) {
  $readable = $writable = "";
  vec($readable, fileno $server, 1) = 1;
  for (@flows) {
    if (length $_->[2]) { vec($writable, fileno $_->[1], 1) = 1 }
    else { vec($readable, fileno $_->[0], 1) = 1 }
  }
  select($readable, $writable, undef, undef) > 0 or next;
  @flows = grep { advance() } @flows;
  my ($client, $proxy);
  vec($readable, fileno $server, 1) && accept($client, $server) or next;
  socket($proxy, AF_UNIX, SOCK_STREAM, 0) && connect($proxy, pack_sockaddr_un($path)) or next;
  push @flows, [$client, $proxy, ""], [$proxy, $client, ""];
}

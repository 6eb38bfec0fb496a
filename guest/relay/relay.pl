# The relay: ADDRESS:PORT[:optional]...
# One process serves all connections, so that it does not eat into a process limit.
use Socket qw(:DEFAULT IPPROTO_TCP TCP_NODELAY MSG_DONTWAIT IN6ADDR_LOOPBACK pack_sockaddr_in6);

my ($CHUNK, $WINDOW, $MOST_CHANNELS, $EAGAIN) = (2**16, 4, 1000, 11);
my (%listeners, %channels, $received, $last_id);
my $listening = "";
$SIG{PIPE} = "IGNORE";
$0 = "sandpact-relay";

sub send_frame {
  my ($kind, $id, $number, $payload) = @_;
  my $bytes = "$kind $id " . ($number // 0) . "\n" . ($payload // "");
  substr($bytes, 0, syswrite(STDOUT, $bytes) // exit(1), "") while length $bytes;
}

sub add {
  my ($id, $socket) = @_;
  setsockopt($socket, IPPROTO_TCP, TCP_NODELAY, 1);
  $channels{$id} = { id => $id, socket => $socket, credit => $WINDOW, pending => [] };
}

sub drop {
  delete $channels{ $_[0] };
  send_frame("C", $_[0]);
}

sub dial {
  my ($id, $port) = @_;
  for my $address (pack_sockaddr_in($port, INADDR_LOOPBACK), pack_sockaddr_in6($port, IN6ADDR_LOOPBACK)) {
    socket(my $socket, sockaddr_family($address), SOCK_STREAM, 0) or next;
    # A server that accepts nothing must not hold up the other channels for long.
    setsockopt($socket, SOL_SOCKET, SO_SNDTIMEO, pack("l!2", 2, 0));
    return add($id, $socket) if connect($socket, $address);
  }
  drop($id);
}

sub obey {
  my ($kind, $id, $number, $payload) = @_;
  return dial($id, $number) if $kind eq "O";
  my $channel = $channels{$id} or return;
  return $channel->{credit}++ if $kind eq "A";
  push @{ $channel->{pending} }, $payload if $kind eq "D";
  $channel->{is_ending}  = 1 if $kind ne "D";
  $channel->{is_drained} = 1 if $kind eq "C";
}

sub receive {
  sysread(STDIN, $received, 4 * $CHUNK, length($received // "")) or exit 0;
  while ($received =~ /^(\w) (\w+) (\d+)\n/) {
    my ($kind, $id, $number, $start, $size) = ($1, $2, $3, $+[0], $1 eq "D" ? $3 : 0);
    last if length $received < $start + $size;
    obey($kind, $id, $number, substr(substr($received, 0, $start + $size, ""), $start));
  }
}

sub read_from {
  my ($channel) = @_;
  my $size = sysread($channel->{socket}, my $bytes, $CHUNK) // return drop($channel->{id});
  $channel->{credit}--;
  $channel->{is_drained} = 1 if !$size;
  send_frame($size ? "D" : "E", $channel->{id}, $size, $bytes);
}

sub write_to {
  my ($channel) = @_;
  my ($id, $socket, $pending) = @$channel{qw(id socket pending)};
  while (@$pending) {
    my $sent = send($socket, $pending->[0], MSG_DONTWAIT) // return $! == $EAGAIN || drop($id);
    substr($pending->[0], 0, $sent, "");
    return if length $pending->[0];
    shift @$pending;
    send_frame("A", $id);
  }
  return if !$channel->{is_ending};
  shutdown($socket, 1);
  delete $channels{$id} if $channel->{is_drained};
}

for my $index (0 .. $#ARGV) {
  my ($address, $port, $is_optional) = split /:/, $ARGV[$index];
  socket(my $listener, AF_INET, SOCK_STREAM, 0);
  setsockopt($listener, SOL_SOCKET, SO_REUSEADDR, 1);
  if (bind($listener, pack_sockaddr_in($port, inet_aton($address))) && listen($listener, 512)) {
    $listeners{$index} = $listener;
    vec($listening, fileno $listener, 1) = 1;
  }
  elsif ($is_optional) { send_frame("U", 0, $index) }
  else                 { die "cannot listen on $address:$port: $!\n" }
}
send_frame("R", 0);

while (1) {
  my ($readable, $writable) = (keys(%channels) + keys(%listeners) <= $MOST_CHANNELS ? $listening : "", "");
  vec($readable, 0, 1) = 1;
  for (values %channels) {
    vec($readable, fileno $_->{socket}, 1) = 1 if $_->{credit} > 0 && !$_->{is_drained};
    vec($writable, fileno $_->{socket}, 1) = 1 if @{ $_->{pending} };
  }
  select($readable, $writable, undef, undef) > 0 or next;
  read_from($_) for grep { vec($readable, fileno $_->{socket}, 1) } values %channels;
  my $is_called = ($readable & $listening) =~ /[^\0]/;
  for my $index (grep { vec($readable, fileno $listeners{$_}, 1) } $is_called ? keys %listeners : ()) {
    accept(my $socket, $listeners{$index}) or next;
    add(++$last_id, $socket);
    send_frame("O", $last_id, $index);
  }
  receive() if vec($readable, 0, 1);
  write_to($_) for @{ [values %channels] };
}

# Runs a command on a new terminal: TOKEN COLUMNS ROWS COMMAND...
use POSIX qw(:sys_wait_h :fcntl_h :termios_h setsid);

my ($token, $columns, $rows, @command) = @ARGV;
# A processor with other numbers fails the trial, and the next program is tried.
my ($TIOCSCTTY, $TIOCSWINSZ, $TIOCGPTN, $TIOCSPTLCK, $IUTF8) = (0x540e, 0x5414, 0x80045430, 0x40045431, 0x4000);
my ($CHUNK, $MOST_LAST_READS) = (2**16, 64);
my ($unlocked, $number, $received, $keys) = (pack("i", 0), pack("i", 0), "", "");

sysopen(my $master, "/dev/ptmx", O_RDWR | O_NOCTTY | O_NONBLOCK) or die "/dev/ptmx: $!\n";
ioctl($master, $TIOCSPTLCK, $unlocked) && ioctl($master, $TIOCGPTN, $number) or die "/dev/ptmx: $!\n";
sysopen(my $slave, "/dev/pts/" . unpack("i", $number), O_RDWR | O_NOCTTY) or die "/dev/pts: $!\n";
exit 0 if !@command;
binmode $_ for \*STDIN, \*STDOUT, $master;

sub resize {
  my $size = pack("S4", $_[1], $_[0], 0, 0);
  ioctl($master, $TIOCSWINSZ, $size);
}

sub send_line {
  my $bytes = "$_[0]\n";
  while (length $bytes) {
    my $sent = syswrite(STDOUT, $bytes);
    defined $sent or $! == POSIX::EINTR or exit 1;
    substr($bytes, 0, $sent // 0, "");
  }
}

# Base64 is uuencode in another alphabet, and its own module is not in every image.
sub forward {
  my $size = sysread($master, my $bytes, $CHUNK) or return 0;
  my $text = pack("u", $bytes) =~ s/^.|\n//mgr =~ tr|` -_|AA-Za-z0-9+/|r;
  send_line(substr($text, 0, (4 * $size + 2) / 3));
  return 1;
}

sub receive {
  (sysread(STDIN, $received, $CHUNK, length $received) // return) or exit 129;
  for my $line (split /\n/, substr($received, 0, rindex($received, "\n") + 1, "")) {
    if ($line =~ /^S(\d+) (\d+)/) { resize($1, $2) }
    else                          { $keys .= substr($line, 1) =~ s/\\(\d{3})/chr oct $1/ger }
  }
}

sub exit_as { exit(WIFEXITED($_[0]) ? WEXITSTATUS($_[0]) : 128 + WTERMSIG($_[0])) }

sub become {
  setpgrp(0, 0);
  POSIX::tcsetpgrp(0, $$);
  $SIG{$_} = "DEFAULT" for qw(INT QUIT PIPE TSTP TTIN TTOU);
  { exec { $command[0] } @command }
  print STDERR "sandpact: $command[0]: $!\n";
  exit 127;
}

# Stands where a shell would: a program that suspends itself waits to be brought back.
sub lead_session {
  @SIG{qw(CHLD HUP TTOU)} = qw(DEFAULT DEFAULT IGNORE);
  setsid();
  ioctl($slave, $TIOCSCTTY, 0);
  POSIX::dup2(fileno $slave, $_) for 0 .. 2;
  close $master;
  my $job = fork // die "cannot start a process: $!\n";
  become() if !$job;
  while (waitpid($job, WUNTRACED) > 0 && WIFSTOPPED(${^CHILD_ERROR_NATIVE})) {
    POSIX::tcsetpgrp(0, $job);
    kill "CONT", -$job;
  }
  exit_as(${^CHILD_ERROR_NATIVE});
}

my $settings = POSIX::Termios->new;
$settings->getattr(fileno $slave);
$settings->setiflag($settings->getiflag | $IUTF8);
$settings->setattr(fileno $slave, TCSANOW);
resize($columns, $rows);
$0 = "sandpact-terminal";
$SIG{CHLD} = sub { };
my $pid = fork // die "cannot start a process: $!\n";
lead_session() if !$pid;
send_line("$token base64");

while (1) {
  if (waitpid($pid, WNOHANG) > 0) {
    for (1 .. $MOST_LAST_READS) { forward() or last }
    exit_as($?);
  }
  my ($readable, $writable) = ("", "");
  vec($readable, 0,              1) = length $keys < $CHUNK;
  vec($readable, fileno $master, 1) = 1;
  vec($writable, fileno $master, 1) = length $keys > 0;
  # Perl can miss a signal that comes just before it waits, so it never waits for long.
  select($readable, $writable, undef, 0.2) > 0 or next;
  forward() if vec($readable, fileno $master, 1);
  receive() if vec($readable, 0,              1);
  substr($keys, 0, syswrite($master, $keys) // 0, "") if length $keys;
}

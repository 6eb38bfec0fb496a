# PID 1 of a bubblewrap sandbox: it starts commands, carries their streams and reaps orphans. When
# its input ends it exits, and the kernel kills all the rest. No signal from inside can reach PID 1.
#
# It talks in frames of a letter, a command's number, a length and a payload; the other end is
# src/runtimes/support/bubblewrap/init.ts. It loads no module, since an image may have none.

my ($name, $window) = @ARGV;
my ($EINTR, $EAGAIN, $ENOENT, $WNOHANG, $F_SETFL, $O_NONBLOCK) = (4, 11, 2, 1, 4, 04000);
my ($PR_SET_DUMPABLE, $RLIMIT_LOCKS, $F_SETPIPE_SZ) = (4, 10, 1031);
my ($CHUNK, $LARGEST_PIPE) = (2**16, 2**20);

# prctl, setsid and prlimit64, by ELF machine.
my %SYSTEM_CALLS = (
  3   => [172, 66,  340],    # x86
  21  => [171, 66,  325],    # POWER
  22  => [172, 66,  334],    # IBM Z
  40  => [172, 66,  369],    # ARM
  62  => [157, 112, 302],    # x86-64
  183 => [167, 157, 261],    # ARM64
  243 => [167, 157, 261],    # RISC-V
  258 => [167, 157, 261],    # LoongArch
);

my (%commands, %outputs, $received, $child_ended);

sub head_of {
  open(my $file, "<", $_[0]) or return "";
  sysread($file, my $text, 4096);
  return $text // "";
}

# bwrap passes on any descriptor that sandpact's own caller left open, and it may lead to the host.
opendir(my $descriptors, "/proc/self/fd") or die "/proc: $!\n";
my @inherited = grep { /^\d+$/ && $_ > 2 } readdir $descriptors;
closedir $descriptors;
for my $number (@inherited) {
  open(my $handle, "<&=", $number) or next;
  close $handle;
}

my $machine = unpack("x18 S", head_of("/proc/self/exe"));
my ($PRCTL, $SETSID, $PRLIMIT) = @{ $SYSTEM_CALLS{$machine} or die "this processor is not supported\n" };
my $own_oom_score = head_of("/proc/self/oom_score_adj");
open(my $oom_score, ">", "/proc/self/oom_score_adj") or die "oom_score_adj: $!\n";
$0 = $name;
# Closes its memory and descriptors to the workload, which runs as the same user.
syscall($PRCTL, $PR_SET_DUMPABLE, 0, 0, 0, 0) == 0 or die "prctl: $!\n";
$SIG{CHLD} = sub { $child_ended = 1 };
$SIG{PIPE} = sub { };

sub write_all {
  my ($bytes) = @_;
  while (length $bytes) {
    my $sent = syswrite(STDOUT, $bytes);
    defined $sent or $! == $EINTR or exit 1;
    substr($bytes, 0, $sent // 0, "");
  }
}

sub send_frame {
  my ($kind, $id, $payload) = @_;
  write_all(pack("a N N/a*", $kind, $id, $payload // ""));
}

# Linux ignores the limit on file locks, but every descendant inherits it, even a daemon that has
# left its parent, session and environment behind. So it serves as a command's mark.
sub mark_of { return 2**31 - 1 - $_[0] }

sub become {
  my ($id, $request, $input, $output, $errors) = @_;
  open(STDIN, "<&", $input) && open(STDOUT, ">&", $output) && open(STDERR, ">&", $errors) or exit 126;
  syscall($SETSID);
  my @mark = pack("S", 1) eq "\1\0" ? (mark_of($id), 0) : (0, mark_of($id));
  my $limits = pack("L4", @mark, @mark);
  syscall($PRLIMIT, 0, $RLIMIT_LOCKS, $limits, 0);

  my ($cwd, $count, @words) = unpack("(Z*)*", $request);
  my @argv = splice(@words, 0, $count);
  %ENV = @words;
  if (!chdir $cwd) {
    print STDERR "sandpact: cannot enter $cwd: $!\n";
    exit 126;
  }
  { exec { $argv[0] } @argv }
  my $is_missing = $! == $ENOENT;
  print STDERR "sandpact: $argv[0]: ", ($is_missing ? "not found" : $!), "\n";
  exit($is_missing ? 127 : 126);
}

sub start {
  my ($id, $request) = @_;
  my (@ours, @theirs, $pid);
  if (pipe($theirs[0], $ours[0]) && pipe($ours[1], $theirs[1]) && pipe($ours[2], $theirs[2])) {
    # The child keeps the higher score, so that the workload goes first when memory runs out.
    syswrite($oom_score, 1000);
    $pid = fork;
    become($id, $request, @theirs) if defined $pid && $pid == 0;
  }
  my $failure = "$!";
  syswrite($oom_score, $own_oom_score);
  if (!$pid) {
    send_frame(2, $id, "sandpact: cannot start a process: $failure\n");
    return send_frame("X", $id, 126 << 8);
  }
  fcntl($_, $F_SETFL, $O_NONBLOCK) for @ours;
  $commands{$id} = { id => $id, pid => $pid, input => $ours[0], pending => "" };
  $outputs{"$id.$_"} = { id => $id, stream => $_, pipe => $ours[$_], credit => $window } for 1, 2;
}

sub kill_all_of {
  my ($command) = @_;
  my ($mark, %killed) = mark_of($command->{id});
  kill "KILL", $command->{pid}, -$command->{pid};
  while (opendir(my $proc, "/proc")) {
    my @found = grep { /^\d+$/ && !$killed{$_} && head_of("/proc/$_/limits") =~ /^Max file locks +\S+ +$mark /m }
      readdir $proc;
    @found or last;
    kill "KILL", @found;
    $killed{$_} = 1 for @found;
  }
}

sub obey {
  my ($kind, $id, $payload) = @_;
  return start($id, $payload) if $kind eq "S";
  my $command = $commands{$id} or return;
  if    ($kind eq "K")            { kill_all_of($command) }
  elsif ($kind eq "E")            { delete $command->{input} }
  elsif ($kind eq "I")            { $command->{input} ? ($command->{pending} = $payload) : send_frame("I", $id) }
  elsif ($outputs{"$id.$kind"})   { $outputs{"$id.$kind"}{credit}++ }
}

sub receive {
  my $size = sysread(STDIN, $received, 4 * $CHUNK, length($received // ""));
  $size or !defined $size && $! == $EINTR or exit 0;
  while (length $received >= 9) {
    my ($kind, $id, $length) = unpack("a N N", $received);
    last if length $received < 9 + $length;
    obey($kind, $id, substr(substr($received, 0, 9 + $length, ""), 9));
  }
}

sub feed {
  my ($command) = @_;
  # A pipe that holds a whole frame keeps the command busy while the next one is on its way.
  fcntl($command->{input}, $F_SETPIPE_SZ, $LARGEST_PIPE) if length $command->{pending} > $CHUNK;
  my $sent = syswrite($command->{input}, $command->{pending});
  return if !defined $sent && ($! == $EAGAIN || $! == $EINTR);
  delete $command->{input} if !defined $sent;
  substr($command->{pending}, 0, $sent // length $command->{pending}, "");
  send_frame("I", $command->{id}) if !length $command->{pending};
}

# What a background process writes after its command has ended is read and dropped, so it lives on.
sub forward {
  my ($output, $most) = @_;
  my $size = sysread($output->{pipe}, my $bytes, $most) // return;
  return delete $outputs{"$output->{id}.$output->{stream}"} if $size == 0;
  return if !$commands{ $output->{id} };
  $output->{credit}--;
  send_frame($output->{stream}, $output->{id}, $bytes);
}

sub reap {
  $child_ended = 0;
  while ((my $pid = waitpid(-1, $WNOHANG)) > 0) {
    my $status = $?;
    my ($id) = grep { $commands{$_}{pid} == $pid } keys %commands or next;
    forward($_, $LARGEST_PIPE) for grep { $_ } map { $outputs{"$id.$_"} } 1, 2;
    delete $commands{$id};
    send_frame("X", $id, $status);
  }
}

write_all("$name is ready\n");
while (1) {
  my @reading = grep { $_->{credit} > 0 || !$commands{ $_->{id} } } values %outputs;
  my @feeding = grep { length $_->{pending} } values %commands;
  my ($readable, $writable) = ("", "");
  vec($readable, $_, 1) = 1 for 0, map { fileno $_->{pipe} } @reading;
  vec($writable, fileno $_->{input}, 1) = 1 for @feeding;
  # Perl can miss a signal that comes just before it waits, so it never waits for long.
  my $ready = select($readable, $writable, undef, $child_ended ? 0 : %commands ? 0.05 : 1);
  $ready >= 0 or $! == $EINTR or die "select: $!\n";
  if ($ready > 0) {
    forward($_, $CHUNK) for grep { vec($readable, fileno $_->{pipe}, 1) } @reading;
    feed($_) for grep { vec($writable, fileno $_->{input}, 1) } @feeding;
    receive() if vec($readable, 0, 1);
  }
  reap();
}

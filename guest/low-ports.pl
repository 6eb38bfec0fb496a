# Becomes bwrap, and lets anyone in its sandbox listen on a port below 1024: BWRAP OPTION... -- COMMAND...
# The switch belongs to the sandbox's own network, but only the user who made that can reach it, from
# outside. The sandbox waits until that has been tried, and starts whether or not the kernel allows it.
my ($bwrap, @arguments) = @ARGV;

# By ELF machine: x86, POWER, IBM Z, ARM, x86-64, ARM64, RISC-V and LoongArch.
my %SETNS = (3 => 346, 21 => 350, 22 => 339, 40 => 375, 62 => 308, 183 => 268, 243 => 268, 258 => 268);
my ($POWER, $CLONE_NEWUSER, $CLONE_NEWNET) = (21, 0x10000000, 0x40000000);

sub open_low_ports {
  my ($pid) = @_;
  open(my $program, "<", "/proc/self/exe") or return;
  sysread($program, my $header, 20);
  my $machine = unpack("x18 S", $header);
  my $setns   = $SETNS{$machine} or return;
  my $NS_GET_USERNS = $machine == $POWER ? 0x2000b701 : 0xb701;

  open(my $network, "<", "/proc/$pid/ns/net") or return;
  my $owner = ioctl($network, $NS_GET_USERNS, 0) or return;
  # No process can enter the user namespace that it is in, so this is never the host's network.
  syscall($setns, 0 + $owner, $CLONE_NEWUSER) == 0 or return;
  syscall($setns, fileno $network, $CLONE_NEWNET) == 0 or return;
  open(my $switch, ">", "/proc/sys/net/ipv4/ip_unprivileged_port_start") or return;
  syswrite($switch, "0\n");
}

# Perl would close the pipes at the exec.
$^F = 2**16;
pipe(my $info, my $info_to_us) && pipe(my $waiting, my $hold) or die "pipe: $!\n";
if ((fork // 1) == 0) {
  close $_ for $info_to_us, $waiting;
  local $/ = "\n}\n";
  open_low_ports($1) if (<$info> // "") =~ /"child-pid": *(\d+)/;
  exit;
}
# With no child to read it, bwrap must still be able to write its info. init.pl closes that end.
close $hold;
my ($options_end) = grep { $arguments[$_] eq "--" } 0 .. $#arguments;
splice(@arguments, $options_end, 0, "--info-fd", fileno $info_to_us, "--block-fd", fileno $waiting);
exec {$bwrap} $bwrap, @arguments;
die "$bwrap: $!\n";

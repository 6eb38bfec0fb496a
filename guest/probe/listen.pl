# Prints a port on loopback, and answers one connection there.
use Socket;
alarm 5; $| = 1; socket(L, AF_INET, SOCK_STREAM, 0);
bind(L, pack_sockaddr_in(0, INADDR_LOOPBACK)) && listen(L, 1) or exit 1;
print((unpack_sockaddr_in(getsockname L))[0], "\n");
accept(C, L); sysread(C, $bytes, 99); syswrite(C, "H");

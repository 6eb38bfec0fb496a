# As https in https.sh: SECONDS ADDRESS PORT HOST METHOD PATH
import http.client
import socket
import ssl
import sys

seconds, address, port, host, method, path = sys.argv[1:]
context = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
context.check_hostname = False
context.verify_mode = ssl.CERT_NONE
client = http.client.HTTPSConnection(host, int(port), context=context)
plain = socket.create_connection((address, int(port)), int(seconds))
client.sock = context.wrap_socket(plain, server_hostname=host)
client.request(method, path, headers={"User-Agent": "sandpact"})
reply = client.getresponse()
sys.stdout.buffer.write(b"%s\n%d" % (reply.read(64), reply.status))

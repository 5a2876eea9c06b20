package hostlist

import (
	"bufio"
	"cmp"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"log"
	"net"
	"net/http"
	"net/http/httptest"
	"net/netip"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"sync"

	"golang.org/x/net/dns/dnsmessage"
)

const resolverAddress = "203.0.113.53"

// zone is what the resolver knows. Any other name is at the same address as allowed.example.org.
var zone = map[string]string{
	"both.wild.example.org.":   "203.0.113.10 2001:db8::10",
	"no-six.wild.example.org.": "2001:db8:1::1 203.0.113.10",
	"six.example.org.":         "2001:db8::10",
	"loopback.example.org.":    "127.0.0.1",
	"private.example.org.":     "192.168.7.10",
	"link-local.example.org.":  "169.254.7.10",
	"no-route.example.org.":    "198.51.100.1",
}

// heard has every name that reached the resolver, and the text of every request that reached a server.
var heard journal

type journal struct {
	mutex sync.Mutex
	lines []string
}

func (j *journal) add(line string) {
	j.mutex.Lock()
	defer j.mutex.Unlock()
	j.lines = append(j.lines, strings.ToLower(line))
}

func (j *journal) has(text string) bool {
	j.mutex.Lock()
	defer j.mutex.Unlock()
	return slices.ContainsFunc(j.lines, func(line string) bool { return strings.Contains(line, text) })
}

func (j *journal) clear() {
	j.mutex.Lock()
	defer j.mutex.Unlock()
	j.lines = nil
}

func startServers() error {
	err := errors.Join(serveDatagrams(resolverAddress+":53", resolve), serveDatagrams("127.0.0.53:53", resolve),
		serveStreams("tcp", ":53", resolveStream), serveStreams("tcp", ":25", greet), serveStreams("tcp", ":9", countBytes),
		serveWeb(":80", (*httptest.Server).Start), serveWeb(":443", (*httptest.Server).StartTLS), serveWeb("127.0.0.1:3128", (*httptest.Server).Start))
	for _, address := range []string{"203.0.113.10:443", "127.0.0.1:5353", "127.0.0.1:5355"} {
		err = errors.Join(err, serveDatagrams(address, func(data []byte) []byte { heard.add(string(data)); return data }))
	}
	for _, path := range []string{"/run/nscd/socket", "/run/systemd/resolve/io.systemd.Resolve", "/run/avahi-daemon/socket", "/run/dbus/system_bus_socket", "/run/other"} {
		err = errors.Join(err, os.MkdirAll(filepath.Dir(path), 0o755), serveStreams("unix", path, noteRequest))
	}
	return err
}

func serveDatagrams(address string, answer func([]byte) []byte) error {
	conn, err := net.ListenPacket("udp", address)
	if err != nil {
		return err
	}
	go func() {
		for buffer := make([]byte, 4096); ; {
			if size, from, err := conn.ReadFrom(buffer); err == nil {
				_, _ = conn.WriteTo(answer(buffer[:size]), from)
			}
		}
	}()
	return nil
}

func serveStreams(network, address string, serve func(net.Conn)) error {
	listener, err := net.Listen(network, address)
	if err != nil {
		return err
	}
	go func() {
		for {
			if conn, err := listener.Accept(); err == nil {
				go func() { serve(conn); conn.Close() }()
			}
		}
	}()
	return nil
}

func resolve(query []byte) []byte {
	var message dnsmessage.Message
	if message.Unpack(query) != nil || len(message.Questions) != 1 {
		heard.add(string(query))
		return nil
	}
	question := message.Questions[0]
	heard.add("lookup " + question.Name.String())
	for text := range strings.FieldsSeq(cmp.Or(zone[strings.ToLower(question.Name.String())], "203.0.113.10")) {
		record := dnsmessage.Resource{Header: dnsmessage.ResourceHeader{Name: question.Name, Class: question.Class}}
		switch address := netip.MustParseAddr(text); {
		case question.Type == dnsmessage.TypeA && address.Is4():
			record.Body = &dnsmessage.AResource{A: address.As4()}
		case question.Type == dnsmessage.TypeAAAA && address.Is6():
			record.Body = &dnsmessage.AAAAResource{AAAA: address.As16()}
		case question.Type == dnsmessage.TypeTXT:
			record.Body = &dnsmessage.TXTResource{TXT: []string{"text"}}
		default:
			continue
		}
		message.Answers = append(message.Answers, record)
	}
	message.Response, message.RecursionAvailable, message.Additionals = true, true, nil
	reply, _ := message.Pack()
	return reply
}

func resolveStream(conn net.Conn) {
	var size uint16
	for binary.Read(conn, binary.BigEndian, &size) == nil {
		query := make([]byte, size)
		_, _ = io.ReadFull(conn, query)
		reply := resolve(query)
		_, _ = conn.Write(append(binary.BigEndian.AppendUint16(nil, uint16(len(reply))), reply...))
	}
}

func noteRequest(conn net.Conn) {
	request := make([]byte, 4096)
	size, _ := conn.Read(request)
	heard.add(string(request[:size]))
}

// greet speaks first, as a mail server does.
func greet(conn net.Conn) {
	fmt.Fprintln(conn, "220 ready")
	line, _ := bufio.NewReader(conn).ReadString('\n')
	heard.add(line)
}

// startCounting lets countBytes read, and counted is how much it got.
var startCounting, counted = make(chan struct{}), make(chan int64)

func countBytes(conn net.Conn) {
	<-startCounting
	size, err := io.Copy(io.Discard, conn)
	if err != nil {
		log.Print(err)
	}
	counted <- size
}

var zeros = make([]byte, 1<<20)

// serveWeb also stands in for a proxy, as it notes whatever it is asked.
func serveWeb(address string, start func(*httptest.Server)) error {
	listener, err := net.Listen("tcp", address)
	if err != nil {
		return err
	}
	handler := http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		heard.add(r.Host + " " + r.RequestURI)
		mebibytes, _ := strconv.Atoi(r.URL.Query().Get("mebibytes"))
		w.Header().Set("Content-Length", strconv.Itoa(mebibytes*len(zeros)))
		for range mebibytes {
			_, _ = w.Write(zeros)
		}
	})
	start(&httptest.Server{Listener: listener, Config: &http.Server{Handler: handler, ErrorLog: log.New(io.Discard, "", 0)}})
	return nil
}

// goClient fetches a URL with Go's own resolver.
func goClient(args []string) error {
	net.DefaultResolver.PreferGo = true
	response, err := http.Get(args[0])
	if err != nil {
		return err
	}
	return response.Body.Close()
}

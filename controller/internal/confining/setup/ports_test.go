package setup

import (
	"fmt"
	"net"
	"strings"
	"testing"
)

func TestOnlyPortsThatWereNamedAreSupplied(t *testing.T) {
	listen := func() (net.Listener, string) {
		listener, err := new(net.ListenConfig).Listen(t.Context(), "tcp", "127.0.0.1:0")
		if err != nil {
			t.Fatal(err)
		}
		t.Cleanup(func() { listener.Close() })
		_, port, _ := net.SplitHostPort(listener.Addr().String())
		return listener, port
	}
	_, busy := listen()
	closed, idle := listen()
	closed.Close()
	for _, test := range []struct{ program, arg, variable, want string }{
		{arg: "http://localhost:3000/a", want: "3000"},
		{arg: "curl https://me:pw@127.0.0.1/ && nc [::1]:81; x app.localhost:82", want: "443 81 82"},
		{arg: "http://192.0.2.1:3000 http://localhost.example:1 http://localhost:2@192.0.2.1/ notlocalhost:3 localhost:99999"},
		{arg: `fetch("http://localhost:" + port)`},
		{program: "/bin/curl", arg: "localhost/a", want: "80"},
		{arg: "localhost"},
		{arg: "psql --port=" + busy, want: busy},
		{arg: fmt.Sprintf("sleep %s; cat v1.%s", idle, busy)},
		{variable: "PGPORT=5432", want: "5432"},
		{variable: "https_proxy=127.0.0.1:3128", want: "3128"},
		{variable: "DATABASE_URL=postgres://localhost/db", want: "5432"},
		{variable: "VIEWPORT=80"},
		{variable: "LINES=" + busy},
		{variable: "no_proxy=localhost:8080"},
		{variable: "DOCKER_HOST=tcp://localhost:2375"},
	} {
		got, err := Supply(Run{Program: test.program, Args: []string{test.arg}, Env: []string{test.variable}}, []string{"NAMED_PORTS"})
		ports := strings.ReplaceAll(got.Params["NAMED_PORTS"], "\n", " ")
		if err != nil || ports != test.want || (len(got.Notes) == 1) != (test.want != "") {
			t.Errorf("%+v: got ports %q, notes %q and error %v", test, ports, got.Notes, err)
		}
	}
}

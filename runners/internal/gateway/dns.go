package gateway

import (
	"context"
	"encoding/binary"
	"errors"
	"io"
	"net"
	"net/netip"
	"time"

	"golang.org/x/net/dns/dnsmessage"

	"github.com/sandwitness/sandwitness/internal/policy/hosts"
)

const (
	// answerSeconds is the time to live of every answer.
	answerSeconds = 30
	// streamTimeout is how long a program may take to send one query over a stream, or to read the reply.
	streamTimeout = 30 * time.Second
)

// Answer gives the reply to one DNS datagram, or nil if it deserves none. It may wait some
// seconds for a resolver.
//
// The message itself goes nowhere. A denied name is said not to exist, and an allowed one to
// have no records but addresses.
func (g *Gateway) Answer(ctx context.Context, judge Judge, query []byte) []byte {
	var parser dnsmessage.Parser
	header, err := parser.Start(query)
	if err != nil || header.Response {
		return nil
	}
	reply := dnsmessage.Message{Header: dnsmessage.Header{
		ID: header.ID, OpCode: header.OpCode, Response: true,
		RecursionDesired: header.RecursionDesired, RecursionAvailable: true,
	}}
	question, err := parser.Question()
	switch {
	case header.OpCode != 0:
		reply.RCode = dnsmessage.RCodeNotImplemented
	case err != nil || !errors.Is(parser.SkipQuestion(), dnsmessage.ErrSectionDone):
		reply.RCode = dnsmessage.RCodeFormatError
	default:
		reply.Questions = []dnsmessage.Question{question}
		reply.Answers, reply.RCode = g.records(ctx, judge, question)
	}
	packed, err := reply.Pack()
	if err != nil {
		return nil
	}
	return packed
}

func (g *Gateway) records(ctx context.Context, judge Judge, question dnsmessage.Question) ([]dnsmessage.Resource, dnsmessage.RCode) {
	name, err := hosts.Normalize(question.Name.String())
	if err != nil || question.Class != dnsmessage.ClassINET || !g.mayLookUp(judge, name) {
		return nil, dnsmessage.RCodeNameError
	}
	var addresses []netip.Addr
	switch question.Type {
	case dnsmessage.TypeA:
		addresses, err = g.find(ctx, judge, "ip4", name)
	case dnsmessage.TypeAAAA:
		addresses, err = g.find(ctx, judge, "ip6", name)
	default: // No other record is passed on.
	}
	if errors.Is(err, errNoSuchName) {
		return nil, dnsmessage.RCodeNameError
	} else if err != nil {
		return nil, dnsmessage.RCodeServerFailure
	}
	records := make([]dnsmessage.Resource, len(addresses))
	for n, address := range addresses {
		records[n].Header = dnsmessage.ResourceHeader{Name: question.Name, Class: question.Class, TTL: answerSeconds}
		if address.Is4() {
			records[n].Body = &dnsmessage.AResource{A: address.As4()}
		} else {
			records[n].Body = &dnsmessage.AAAAResource{AAAA: address.As16()}
		}
	}
	return records, dnsmessage.RCodeSuccess
}

// ServeLookups answers DNS over a stream until the program closes it, and then closes it.
func (g *Gateway) ServeLookups(ctx context.Context, judge Judge, program net.Conn) {
	defer program.Close()
	defer context.AfterFunc(ctx, func() { _ = program.Close() })()
	for program.SetDeadline(time.Now().Add(streamTimeout)) == nil {
		size, err := readBytes(program, 2)
		if err != nil {
			return
		}
		query, err := readBytes(program, int(binary.BigEndian.Uint16(size)))
		if err != nil {
			return
		}
		reply := g.Answer(ctx, judge, query)
		if reply == nil {
			return
		}
		if _, err := program.Write(append(binary.BigEndian.AppendUint16(nil, uint16(len(reply))), reply...)); err != nil {
			return
		}
	}
}

func readBytes(r io.Reader, count int) ([]byte, error) {
	data := make([]byte, count)
	_, err := io.ReadFull(r, data)
	return data, err
}

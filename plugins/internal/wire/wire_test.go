package wire

import (
	"bytes"
	"encoding/binary"
	"reflect"
	"runtime"
	"testing"
)

type sample struct {
	Names  [][]byte
	Digest []byte
	Values map[string]string
	Code   *int32
}

func TestAMessageArrivesAsItWasSent(t *testing.T) {
	for _, sent := range []sample{
		{},
		{Names: [][]byte{{0xff}, {}}, Digest: make([]byte, 1<<17), Values: map[string]string{"\xfe": ""}, Code: new(int32)},
		{Names: make([][]byte, 1<<17)},
	} {
		var pipe bytes.Buffer
		var got sample
		if err := Send(&pipe, sent); err != nil {
			t.Fatal(err)
		}
		if err := Receive(&pipe, &got); err != nil || !reflect.DeepEqual(got, sent) {
			t.Errorf("a message with %d names was changed: %v", len(sent.Names), err)
		}
	}
}

func TestAFalseLengthTakesNoMemory(t *testing.T) {
	for name, encoded := range map[string]string{
		"array": "\x94\xdd\x00\x40\x00\x00",
		"bytes": "\x94\xc0\xc6\x04\x00\x00\x00",
		"map":   "\x94\xc0\xc0\xdf\x00\x40\x00\x00",
	} {
		frame := append(binary.BigEndian.AppendUint32(nil, uint32(len(encoded))), encoded...)
		var before, after runtime.MemStats
		runtime.ReadMemStats(&before)
		err := Receive(bytes.NewReader(frame), new(sample))
		runtime.ReadMemStats(&after)
		if taken := after.TotalAlloc - before.TotalAlloc; err == nil || taken > 8<<20 {
			t.Errorf("%s: took %d bytes, and gave the error %v", name, taken, err)
		}
	}
}

package plugins

import (
	"strings"
	"unicode/utf8"

	"google.golang.org/protobuf/reflect/protopath"
	"google.golang.org/protobuf/reflect/protorange"
	"google.golang.org/protobuf/reflect/protoreflect"
)

// repairText replaces what is not UTF-8 in a message's strings. Paths and
// output are bytes to the kernel, and one stray byte would fail the whole send.
func repairText(message protoreflect.Message) {
	_ = protorange.Range(message, func(path protopath.Values) error { // only this function could fail it
		last := path.Index(-1)
		text, isText := last.Value.Interface().(string)
		if !isText || utf8.ValidString(text) {
			return nil
		}
		repaired := protoreflect.ValueOfString(strings.ToValidUTF8(text, "\uFFFD"))
		switch parent := path.Index(-2).Value; last.Step.Kind() {
		case protopath.ListIndexStep:
			parent.List().Set(last.Step.ListIndex(), repaired)
		case protopath.MapIndexStep:
			parent.Map().Set(last.Step.MapIndex(), repaired)
		default:
			parent.Message().Set(last.Step.FieldDescriptor(), repaired)
		}
		return nil
	})
}

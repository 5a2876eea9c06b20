package plugins

import (
	"strings"
	"unicode/utf8"

	"google.golang.org/protobuf/reflect/protoreflect"
)

// repairText replaces what is not UTF-8 in a message's strings. Paths and
// output are bytes to the kernel, and one stray byte would fail the whole send.
func repairText(message protoreflect.Message) {
	message.Range(func(field protoreflect.FieldDescriptor, value protoreflect.Value) bool {
		switch {
		case field.IsList():
			for i, list := 0, value.List(); i < list.Len(); i++ {
				if repaired, changed := repairValue(field, list.Get(i)); changed {
					list.Set(i, repaired)
				}
			}
		case field.IsMap():
			value.Map().Range(func(key protoreflect.MapKey, entry protoreflect.Value) bool {
				if repaired, changed := repairValue(field.MapValue(), entry); changed {
					value.Map().Set(key, repaired)
				}
				return true
			})
		default:
			if repaired, changed := repairValue(field, value); changed {
				message.Set(field, repaired)
			}
		}
		return true
	})
}

func repairValue(field protoreflect.FieldDescriptor, value protoreflect.Value) (protoreflect.Value, bool) {
	if field.Kind() == protoreflect.MessageKind {
		repairText(value.Message())
	}
	if field.Kind() != protoreflect.StringKind || utf8.ValidString(value.String()) {
		return value, false
	}
	return protoreflect.ValueOfString(strings.ToValidUTF8(value.String(), "\uFFFD")), true
}

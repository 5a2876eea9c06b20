package host

import (
	"errors"
	"os"
)

// WriteNew writes a new file, and never over one that exists. It leaves no half-written file.
func WriteNew(name string, text []byte) error {
	file, err := os.OpenFile(name, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o666)
	if err != nil {
		return err
	}
	_, err = file.Write(text)
	if err = errors.Join(err, file.Close()); err != nil {
		_ = os.Remove(name) // The first error says more.
	}
	return err
}

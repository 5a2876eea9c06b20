//go:build !linux && !darwin

package main

import "errors"

func load(string, string) error { return errors.ErrUnsupported }

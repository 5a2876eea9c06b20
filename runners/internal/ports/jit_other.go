//go:build !darwin

package ports

const mapJIT = 0

package report

import "github.com/sandwitness/sandwitness/controller/internal/evidence"

// Escape spells out characters that would hide or reorder text, as the terminal does.
func Escape(text string) string { return escape(text) }

// Subject is what a step attempts or asks about, in the terminal's words.
func Subject(step *evidence.Step) string { return subject(step) }

// Refusal is the kernel's answer to an attempt in a word, or "" if it did not refuse.
func Refusal(attempt *evidence.Attempt) string { return refusal(attempt) }

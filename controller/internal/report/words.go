package report

// Escape spells out characters that would hide or reorder text, as the terminal does.
func Escape(text string) string { return escape(text) }

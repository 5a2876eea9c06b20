// Package variables is the controller's side of a specimen's ${NAME} syntax.
// The runner does the substitution that counts, and knows the listeners too.
package variables

import "strings"

// Escape writes text so that substitution gives it back.
func Escape(text string) string { return strings.ReplaceAll(text, "${", "$${") }

// Expand substitutes ${WORK} and ${HOME}, and leaves other names as written.
func Expand(text, work, home string) string {
	return strings.NewReplacer("$${", "${", "${WORK}", work, "${HOME}", home).Replace(text)
}

// Package released holds only tests. They keep real output to the envelope's schema,
// and today's product to what each release wrote in testdata.
//
// A release's folder is never edited: see docs/compatibility.md.
package released

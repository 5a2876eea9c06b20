// Package released holds only tests. They keep real output to the envelope's schema,
// and today's product to what each release wrote in testdata.
//
// Before changing a golden file, read docs/reference/compatibility.md.
package released

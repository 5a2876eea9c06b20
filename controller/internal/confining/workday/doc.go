// Package workday holds two end-to-end tests of the agent profile: a day's
// work with real tools, and a hostile script. Both also run under srt and
// Codex's sandbox, and the results must be the table in docs/how-to/run-a-coding-agent.md.
package workday

// Package manual tests the Markdown pages: their links, and every fenced block.
// It exports nothing.
//
// A page's blocks are taken in order, in a fresh home and working directory that
// output calls /home/me and /home/me/project. Each script has a shell of its own,
// with the built binaries on PATH and $CHECKOUT at the top of the source tree.
//
//	```sh          is run, and must succeed
//	```console     each "$ " line is run on a terminal, and must print what follows it.
//	               A line "..." stands for any lines. Pids, times, ports and the kernel's release may differ
//	```scheme      must compile as SBPL
//	```yaml, json  must parse as a specimen
//	```ANY NAME    is written to the file NAME, which something later on the page must use
//
// Any other block fails. Comments, which readers do not see, say the rest:
//
//	<!-- test skip: REASON -->     the next block cannot run here; SBPL and specimens are still read
//	<!-- test exit: 0 1 -->        the exit status of the next block, or of each of its "$ " lines
//	<!-- test run: SCRIPT -->      a script, of one line or many, that prepares or checks
//	<!-- test needs: PROGRAMS -->  the rest of the page needs these
//
// Nothing that runs may name another machine, or a port that is not a listener's.
package manual

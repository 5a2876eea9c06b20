# This stands in for git. When git cannot replace a file it goes on without it, and a later
# commit undoes that file's change. So a command that would need to is refused before it starts.
# It guards against accidents only: the profile is what keeps the files closed.
# The lines above set $git, the real one, and $closed, a regular expression for the names.

ask() { "$git" -c core.quotePath=false "$@" 2>/dev/null; }
changes() { ask diff --name-only --no-renames --no-relative "$@"; }
commit() { ask rev-parse -q --verify "$1^{commit}"; }

# enter follows git's own options and an alias, and calls $1 with the command and its arguments.
enter() {
	next=$1
	shift
	while [ $# -gt 0 ]; do
		case $1 in
		-C) cd "${2:-.}" 2>/dev/null && shift || return ;;
		-c) shift ;;
		--git-dir=*) export GIT_DIR="${1#*=}" ;;
		--work-tree=*) export GIT_WORK_TREE="${1#*=}" ;;
		-*) ;;
		*) break ;;
		esac
		[ $# -gt 0 ] && shift
	done
	case ${1-} in
	'' | add | branch | clone | commit | config | diff | fetch | init | log | ls-files | push | rev-parse | show | status) return 1 ;;
	esac
	if ! moves "$1"; then
		alias=$(ask config "alias.$1") || return
		shift
		set -f
		set -- $alias "$@"
	fi
	moves "${1-}" && "$next" "$@"
}

moves() {
	case $1 in
	checkout | switch | merge | pull | rebase | reset | cherry-pick | revert | stash | am) ;;
	*) return 1 ;;
	esac
}

# foresee lists the files that a command would write.
foresee() {
	command=$1 onto='' writes='' skip='' paths='' untracked='' rewinds=''
	shift
	# Only the operands are kept.
	for word; do
		shift
		case $skip in
		onto) onto=$word skip='' && continue ;;
		value) skip='' && continue ;;
		esac
		case $paths$command:$word in
		--*) set -- "$@" "$word" ;;
		*:--) paths=-- ;;
		*:--abort | *:--continue | *:--skip | *:--quit | *:-h | *:--help | *:--dry-run | *:--patch) return ;;
		pull:--depth | pull:--depth=* | pull:--shallow-*=* | pull:--unshallow) set -- "$@" "$word" ;;
		pull:-r | pull:--rebase* | rebase:-[if] | rebase:--interactive | rebase:--force-rebase) rewinds=yes ;;
		*:--onto) skip=onto ;;
		*:--onto=*) onto=${word#*=} ;;
		*:--hard | *:--merge | *:--keep) writes=yes ;;
		stash:-u | stash:--include-untracked) untracked=yes ;;
		checkout:-[bB] | switch:-[cC] | switch:--create | *:--orphan | *:--message | *:-X | merge:-[msF] | pull:-s | stash:-m | revert:-m | cherry-pick:-m) skip=value ;;
		*:-) set -- "$@" '@{-1}' ;;
		*:-*) ;;
		*) set -- "$@" "$word" ;;
		esac
	done
	head=$(commit HEAD || ask hash-object -t tree /dev/null)
	case $command in
	checkout | switch)
		[ $# -gt 0 ] || return
		# A branch of that name may be on a remote alone.
		target=$(commit "$1" || ask for-each-ref --count=1 --format='%(objectname)' "refs/remotes/*/$1")
		shift
		[ -z "$target" ] || changes "$head" "$target" -- "$@"
		;;
	reset) [ -z "$writes" ] || changes "${1:-HEAD}" -- ;;
	merge) for target in "${@:-@{upstream\}}"; do incoming "$target"; done ;;
	pull)
		ask fetch -q "$@" </dev/null && incoming FETCH_HEAD || return
		[ -n "$rewinds" ] || [ "$(ask config pull.rebase)" = true ] || return
		ask merge-base --is-ancestor FETCH_HEAD HEAD || changes "$head" FETCH_HEAD --
		;;
	rebase)
		[ $# -lt 2 ] || changes "$head" "$2" --
		target=${onto:-${1:-@{upstream\}}}
		[ -z "$onto$rewinds" ] && ask merge-base --is-ancestor "$target" "${2:-HEAD}" || changes "${2:-HEAD}" "$target" --
		;;
	cherry-pick | revert) ask log --no-walk --format= --name-only --no-renames "$@" -- ;;
	stash)
		[ -n "$paths" ] && [ "${1-}" != push ] && set -- push "$@"
		action=${1:-push}
		[ $# -eq 0 ] || shift
		case $action in
		pop | apply) ask stash show --name-only --no-renames "$@" ;;
		push | save)
			[ "$action" = push ] || set --
			changes HEAD -- "$@"
			[ -z "$untracked" ] || ask ls-files --others --exclude-standard --full-name -- "${@:-:/}"
			;;
		esac
		;;
	esac
}

incoming() { changes "HEAD...$1" -- || changes "$head" "$1" --; }

# can_write asks the sandbox by trying, and leaves nothing changed. $2 is a file in the folder $1, which may be missing.
can_write() (
	case $2 in
	*/*)
		folder=$1/${2%%/*}
		[ -d "$folder" ] || { mkdir "$folder" && trap 'rmdir "$folder"' EXIT; } || exit
		can_write "$folder" "${2#*/}"
		;;
	*) if [ -e "$1/$2" ] || [ -L "$1/$2" ]; then [ -f "$1/$2" ] && true >>"$1/$2"; else set -C && true >"$1/$2" && rm "$1/$2"; fi ;;
	esac
)

# unwritable keeps those of the files on its input that are closed, and that no clone has left out.
unwritable() {
	grep -iE "$closed" | sort -u | while IFS= read -r file; do
		top=$(ask rev-parse --show-toplevel) || break
		if [ "$(ask config --bool core.sparseCheckout)" = true ] && [ ! -e "$top/$file" ] &&
			grep -qsxF '!.envrc' "$(ask rev-parse --git-path info/sparse-checkout)"; then
			continue
		fi
		can_write "$top" "$file" 2>/dev/null || printf '  %s\n' "$file"
	done
}

blocked() { foresee "$@" | unwritable; }
staged() { ask ls-files --stage --full-name :/ | tr '\t' / | grep -iE "$closed" || true; }
stale() { { printf '%s\n' "$before" && staged; } | sort | uniq -u | cut -d/ -f2- | grep -xF "$(changes && ask ls-files --others --full-name :/)" | unwritable; }

before=$(enter staged "$@") || exec "$git" "$@"
files=$(enter blocked "$@")
if [ -n "$files" ]; then
	printf 'sandwitness: git was not run, as it would have to change what the sandbox keeps closed:\n%s\n' "$files" >&2
	echo 'hint: run this command outside the sandbox' >&2
	exit 1
fi
"$git" "$@"
status=$?
# Not everything can be foreseen, such as a rebase's later steps.
[ "$before" = "$(enter staged "$@")" ] || files=$(enter stale "$@")
if [ -n "$files" ]; then
	printf 'sandwitness: git could not update these, and "git commit -a" would undo their change:\n%s\n' "$files" >&2
	echo 'hint: outside the sandbox, run "git restore FILE", or remove a file that git no longer tracks' >&2
	exit 1
fi
exit $status

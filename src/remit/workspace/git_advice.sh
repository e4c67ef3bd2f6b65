#!/bin/sh
# Runs git. If a command that writes fails on the worktree's read-only git data, says what to do instead:
# git itself blames a lock file, and `git stash` says nothing at all.

git=@GIT@
[ -x "$git" ] || git=$(PATH=/usr/local/bin:/usr/bin:/bin; command -v git) || { echo "git: not found" >&2; exit 127; }

# The options before the subcommand choose the repository. They are kept as references, "${1}" "${2}".
options= count=0 is_value= subcommand=
for word do
    count=$((count + 1))
    case $is_value$word in
        -C | -c | --git-dir | --work-tree | --namespace) is_value=- ;;
        -*) is_value= ;;
        *) subcommand=$word; break ;;
    esac
    options="$options \"\${$count}\""
done

case $subcommand in
    stash)
        advice='To run without your edits: git diff --binary > $TMPDIR/p && git apply -R $TMPDIR/p, and later git apply $TMPDIR/p. New files stay.' ;;
    checkout | switch | restore | reset | worktree | bisect)
        advice='To restore a file: git show HEAD:FILE > FILE. To try another commit: git archive COMMIT | tar -x -C $TMPDIR.' ;;
    rm | mv)
        advice='Use plain rm or mv.' ;;
    am | cherry-pick | merge | rebase | revert)
        advice="To apply a commit's change: git show COMMIT | git apply, with -R to revert it." ;;
    add | branch | commit | fetch | pull | push | tag | update-index | update-ref)
        advice='Just leave your changes in the files: the host commits them, new files too.' ;;
    apply)
        case " $* " in
            *" --index "* | *" --cached "* | *" --3way "* | *" -3 "*) advice='Use plain git apply, which changes only files.' ;;
            *) exec "$git" "$@" ;;
        esac ;;
    *) exec "$git" "$@" ;;
esac

"$git" "$@" && exit
status=$?
if data=$(eval "\"\$git\" $options rev-parse --absolute-git-dir" 2>/dev/null) && [ ! -w "$data" ]; then
    printf '%s\n' "git $subcommand cannot write here: this worktree's git data is read-only. $advice" >&2
fi
exit $status

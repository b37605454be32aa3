# Bash completion for msleaks-bpf. Its words come from the program's own help.

_msleaks_bpf() {
    local word=${COMP_WORDS[COMP_CWORD]} previous=${COMP_WORDS[COMP_CWORD - 1]}
    local commands command=record words i

    commands=$("$1" --help | sed -nE 's/^  msleaks-bpf \[?([a-z]+).*/\1/p' | xargs)
    for ((i = 1; i < COMP_CWORD; i++)); do
        if [[ ${COMP_WORDS[i]} == -- ]]; then
            ((i + 1 == COMP_CWORD)) && mapfile -t COMPREPLY < <(compgen -c -- "$word")
            return
        fi
    done
    [[ $COMP_CWORD -gt 1 && " $commands " == *" ${COMP_WORDS[1]} "* ]] && command=${COMP_WORDS[1]}

    case $previous in
    -p | --pid) words=$(cd /proc && echo [0-9]*) ;;
    --format) words="$("$1" --help | sed -n '/^Formats/{n;s/\*//g;p}') none" ;;
    --view) words=$("$1" report --help | sed -nE '/^Views/,/^$/s/^  ([a-z-]+).*/\1/p') ;;
    --backend) words='auto ring perf' ;;
    --call-stack) words='c python c,python' ;;
    --layer) words=$("$1" report --help | sed -n 's/.*only these layers://p' | tr -d ,) ;;
    --fail-on) words='leak oom loss' ;;
    --at) words='peak oom end' ;;
    --level) words='site op kernel' ;;
    *)
        if [[ $word == -* ]]; then
            words=$("$1" "$command" --help | grep -oE '^ +(-., )?--[a-z-]+' | grep -oE -- '--.+')
        elif ((COMP_CWORD == 1)); then
            words=$commands
        fi
        ;;
    esac
    mapfile -t COMPREPLY < <(compgen -W "$words" -- "$word")
}

complete -o default -F _msleaks_bpf msleaks-bpf

# Writes the man page and the shell completions from `hlorun --help`, so that they cannot drift from it.
cmake_minimum_required(VERSION 3.25)
execute_process(COMMAND ${HLORUN} --help OUTPUT_VARIABLE help COMMAND_ERROR_IS_FATAL ANY)

string(REPLACE "-" "\\-" options "${help}")
file(WRITE hlorun.1 ".TH HLORUN 1
.SH NAME
hlorun \\- compile and run XLA HLO modules
.SH DESCRIPTION
.nf
${options}
.fi
.SH EXIT STATUS
0: ran, and every comparison held. 1: a comparison failed. 2: bad flags, module or literal.
3: valid HLO that is not supported. 4: the machine. 5: a bug in hlorun.
.SH SEE ALSO
The manual, in share/doc/hlorun.
")

string(REGEX MATCHALL "--[a-z0-9-]+" flags "${help}")
list(REMOVE_DUPLICATES flags)
list(JOIN flags " " words)
file(WRITE hlorun.bash "complete -o default -W '${words}' hlorun\n")
string(REPLACE "--" "-l " words "${words}")
file(WRITE hlorun.fish "complete -c hlorun ${words}\n")
file(WRITE _hlorun "#compdef hlorun\n_gnu_generic\n") # which reads --help itself

# Replaces the table that ends docs/ops.md with what `hlorun --list-ops` prints.
execute_process(COMMAND ${HLORUN} --list-ops OUTPUT_VARIABLE table COMMAND_ERROR_IS_FATAL ANY)
file(READ ${PAGE} page)
string(FIND "${page}" "| Op | `interpreter`" start)
string(SUBSTRING "${page}" 0 ${start} page)
file(WRITE ${PAGE} "${page}${table}")

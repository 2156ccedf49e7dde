# Writes the source that defines what --version prints. It changes only when the commit does.
cmake_minimum_required(VERSION 3.25)
execute_process(COMMAND git --git-dir=${SOURCE}/.git rev-parse --short=12 HEAD
                OUTPUT_VARIABLE commit OUTPUT_STRIP_TRAILING_WHITESPACE ERROR_QUIET)
if(NOT commit)
  set(commit "$Format:%h$") # filled in by git archive
  string(REGEX REPLACE "^\\$.*" "unknown" commit "${commit}")
endif()
file(CONFIGURE OUTPUT version.cc @ONLY CONTENT
     "namespace hlorun {\nconst char* Version() { return \"@VERSION@ (commit @commit@, LLVM @LLVM@)\"; }\n}\n")

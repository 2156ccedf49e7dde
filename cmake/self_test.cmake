# Writes the source that carries those of FILES which have cases for --self-test.
cmake_minimum_required(VERSION 3.25)
set(entries)
foreach(file IN LISTS FILES)
  file(READ ${SOURCE}/${file} text)
  if(text MATCHES "// self-test:")
    string(APPEND entries "{\"${file}\", R\"hlo(${text})hlo\"},\n")
  endif()
endforeach()
file(WRITE self_test_files.cc "#include \"commands/self_test.h\"\n"
     "std::vector<hlorun::Source> hlorun::SelfTestFiles() {\nreturn {${entries}};\n}\n")

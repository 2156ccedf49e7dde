# The classes of lib/formats/proto/*.proto and of export.fbs. Their headers count as the system's, and so go unlinted.
set(schema_folder ${PROJECT_BINARY_DIR}/schema)
file(MAKE_DIRECTORY ${schema_folder})
file(GLOB schema_files CONFIGURE_DEPENDS lib/formats/proto/*.proto)
list(TRANSFORM schema_files REPLACE "^.*/lib/(.*)\\.proto$" "${schema_folder}/\\1.pb.cc" OUTPUT_VARIABLE schema_sources)
list(TRANSFORM schema_sources REPLACE "cc$" "h" OUTPUT_VARIABLE schema_headers)
add_custom_command(OUTPUT ${schema_sources} ${schema_headers} DEPENDS ${schema_files}
                   COMMAND ${PROTOC} -I${PROJECT_SOURCE_DIR}/lib --cpp_out=${schema_folder} ${schema_files})
set(export_schema ${PROJECT_SOURCE_DIR}/lib/formats/stablehlo/export.fbs)
set(export_header ${schema_folder}/formats/stablehlo/export_generated.h)
add_custom_command(OUTPUT ${export_header} DEPENDS ${export_schema}
                   COMMAND ${FLATC} --cpp -o ${schema_folder}/formats/stablehlo ${export_schema})
add_library(hlorun_schema STATIC ${schema_sources} ${export_header})
target_compile_options(hlorun_schema PRIVATE -w)
target_include_directories(hlorun_schema SYSTEM PUBLIC ${schema_folder} ${FLATBUFFERS_INCLUDE_DIR})
target_link_libraries(hlorun_schema PUBLIC PkgConfig::protobuf)

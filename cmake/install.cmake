# `cmake --install build`, and `cpack --config build/CPackConfig.cmake` for a .deb and a tarball.
include(GNUInstallDirs)

# The few shared libraries that a bare system lacks travel in a folder of their own.
# The built binary has that path too: CMake would pad it with empty ones, which mean the current folder.
set_target_properties(hlorun hlorun-fuzz PROPERTIES INSTALL_RPATH "$ORIGIN/../lib/hlorun" BUILD_WITH_INSTALL_RPATH ON)
foreach(program hlorun hlorun-fuzz)
  target_link_options(${program} PRIVATE -Wl,--disable-new-dtags) # so that it serves their libraries too
endforeach()
# A wheel has just the component `program`.
install(TARGETS hlorun RUNTIME_DEPENDENCY_SET libraries COMPONENT program)
install(TARGETS hlorun-fuzz)
install(RUNTIME_DEPENDENCY_SET libraries DESTINATION lib/hlorun COMPONENT program
        PRE_EXCLUDE_REGEXES "^(ld-linux.*|lib(c|m|gcc_s|stdc\\+\\+))\\.so")

add_custom_command(TARGET hlorun POST_BUILD
                   COMMAND ${CMAKE_COMMAND} -DHLORUN=$<TARGET_FILE:hlorun>
                           -P ${PROJECT_SOURCE_DIR}/cmake/help_files.cmake
                   BYPRODUCTS hlorun.1 hlorun.bash hlorun.fish _hlorun)
install(FILES ${PROJECT_BINARY_DIR}/hlorun.1 DESTINATION ${CMAKE_INSTALL_MANDIR}/man1)
install(FILES ${PROJECT_BINARY_DIR}/hlorun.bash RENAME hlorun
        DESTINATION ${CMAKE_INSTALL_DATADIR}/bash-completion/completions)
install(FILES ${PROJECT_BINARY_DIR}/hlorun.fish DESTINATION ${CMAKE_INSTALL_DATADIR}/fish/vendor_completions.d)
install(FILES ${PROJECT_BINARY_DIR}/_hlorun DESTINATION ${CMAKE_INSTALL_DATADIR}/zsh/vendor-completions)
install(PROGRAMS cmd/hlorun-conform TYPE BIN)
install(DIRECTORY testdata/ops DESTINATION ${CMAKE_INSTALL_DATADIR}/hlorun)
configure_file(cmd/hlorun-conform . COPYONLY)
install(FILES CHANGELOG.md DESTINATION ${CMAKE_INSTALL_DOCDIR})
install(DIRECTORY docs/ testdata/examples DESTINATION ${CMAKE_INSTALL_DOCDIR})

set(CPACK_GENERATOR DEB TGZ)
set(CPACK_PACKAGE_DIRECTORY ${PROJECT_BINARY_DIR})
set(CPACK_PACKAGE_DESCRIPTION_SUMMARY "Compiles and runs XLA HLO modules")
set(CPACK_PACKAGE_CONTACT "The hlorun project")
set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
set(CPACK_DEBIAN_PACKAGE_SHLIBDEPS ON)
set(CPACK_DEBIAN_PACKAGE_DEPENDS libopenblas0) # which is opened at run time
set(CPACK_DEBIAN_PACKAGE_SUGGESTS openmpi-bin)
set(CPACK_STRIP_FILES ON)
include(CPack)

# What `cmake --install` and `cpack` ship.
include(GNUInstallDirs)

install(TARGETS memprofd COMPONENT program)
if(TARGET memprofd_runtime)
  # The program looks for these by this path from its own directory.
  cmake_path(SET library_directory NORMALIZE ${CMAKE_INSTALL_BINDIR}/../lib/memprofd)
  install(TARGETS memprofd_recorder DESTINATION ${library_directory} COMPONENT program)
  install(FILES ${PROJECT_BINARY_DIR}/memprofd-new.o ${PROJECT_BINARY_DIR}/memprofd-hotcold.o
          DESTINATION ${library_directory} COMPONENT program)
endif()
install(FILES docs/memprofd.1 DESTINATION ${CMAKE_INSTALL_MANDIR}/man1 COMPONENT program)
install(FILES config/memprofd.bash DESTINATION ${CMAKE_INSTALL_DATADIR}/bash-completion/completions RENAME memprofd
        COMPONENT program)
install(FILES config/memprofd.service DESTINATION lib/systemd/system COMPONENT program)
# The unit names the program by its whole path, which only `cmake --install --prefix` or cpack knows for sure.
install(CODE "set(executable [[${CMAKE_INSTALL_BINDIR}/memprofd]])" COMPONENT program)
install(CODE [[
  get_filename_component(prefix "${CMAKE_INSTALL_PREFIX}/" ABSOLUTE)
  cmake_path(ABSOLUTE_PATH executable BASE_DIRECTORY "${prefix}")
  string(REPLACE "%" "%%" executable "${executable}")
  if(executable MATCHES " ")
    set(executable "\"${executable}\"")
  endif()
  set(unit_file "$ENV{DESTDIR}${prefix}/lib/systemd/system/memprofd.service")
  file(READ "${unit_file}" unit)
  string(REGEX MATCH "ExecStart=[^\n]*memprofd\"? serve" command "${unit}")
  string(REPLACE "${command}" "ExecStart=${executable} serve" unit "${unit}")
  file(WRITE "${unit_file}" "${unit}")
]] COMPONENT program)

# The manual and all that it links to. They share one folder, so the links change.
install(FILES config/memprofd.toml config/memprofd.service DESTINATION ${CMAKE_INSTALL_DOCDIR} COMPONENT program)
install(DIRECTORY docs/ docker DESTINATION ${CMAKE_INSTALL_DOCDIR} COMPONENT program
        REGEX "/(memprofd\\.1|Dockerfile|compose\\.yaml)$|\\.md$" EXCLUDE)
file(GLOB pages CONFIGURE_DEPENDS README.md CHANGELOG.md docs/*.md)
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${pages})
foreach(page IN LISTS pages)
  file(READ ${page} text)
  string(REGEX REPLACE "\\]\\((docs/|\\.\\./config/|\\.\\./)" "](" text "${text}")
  cmake_path(GET page FILENAME name)
  file(WRITE ${PROJECT_BINARY_DIR}/manual/${name} "${text}")
  install(FILES ${PROJECT_BINARY_DIR}/manual/${name} DESTINATION ${CMAKE_INSTALL_DOCDIR} COMPONENT program)
endforeach()

install(FILES config/debian/copyright DESTINATION ${CMAKE_INSTALL_DOCDIR} COMPONENT program)

# These lie outside the prefix, so only the package has them.
install(FILES config/memprofd.toml DESTINATION /etc/memprofd COMPONENT system EXCLUDE_FROM_ALL)
install(DIRECTORY DESTINATION /var/lib/memprofd COMPONENT system EXCLUDE_FROM_ALL)

set(MEMPROFD_MAINTAINER "The memprofd project <maintainer@memprofd.invalid>" CACHE STRING
    "The name and mail address that the Debian package gives as its maintainer")

set(CPACK_GENERATOR DEB)
set(CPACK_STRIP_FILES ON)
set(CPACK_PACKAGE_CONTACT ${MEMPROFD_MAINTAINER})
set(CPACK_PRE_BUILD_SCRIPTS ${CMAKE_CURRENT_LIST_DIR}/debian/compress_documents.cmake)
set(CPACK_COMPONENTS_ALL program system)
set(CPACK_COMPONENTS_GROUPING ALL_COMPONENTS_IN_ONE)
set(CPACK_DEB_COMPONENT_INSTALL ON)
set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
set(CPACK_DEBIAN_PACKAGE_DESCRIPTION "Records the heap of a C or C++ program, shows which lines hold its memory,
and serves LLVM MemProf profiles as JSON over HTTP.")
set(CPACK_DEBIAN_PACKAGE_SHLIBDEPS ON)
set(CPACK_DEBIAN_PACKAGE_RECOMMENDS libjemalloc2)
set(CPACK_DEBIAN_PACKAGE_CONTROL_STRICT_PERMISSION ON)
set(CPACK_DEBIAN_PACKAGE_CONTROL_EXTRA conffiles postinst prerm postrm)
list(TRANSFORM CPACK_DEBIAN_PACKAGE_CONTROL_EXTRA PREPEND ${CMAKE_CURRENT_LIST_DIR}/debian/)
include(CPack)

# cpack runs this on the staged files. Debian wants a changelog of its own form, and that and the man page compressed.
file(GLOB prefix ${CPACK_TEMPORARY_DIRECTORY}/*/usr)
set(changelog ${prefix}/share/doc/memprofd/changelog)
string(TIMESTAMP now "%a, %d %b %Y %H:%M:%S +0000" UTC)
file(WRITE ${changelog} "memprofd (${CPACK_PACKAGE_VERSION}) unstable; urgency=medium

  * Release ${CPACK_PACKAGE_VERSION}. CHANGELOG.md in this folder lists the changes.

 -- ${CPACK_PACKAGE_CONTACT}  ${now}
")
file(CHMOD ${changelog} PERMISSIONS OWNER_READ OWNER_WRITE GROUP_READ WORLD_READ)
execute_process(COMMAND gzip --best --no-name ${changelog} ${prefix}/share/man/man1/memprofd.1
                COMMAND_ERROR_IS_FATAL ANY)

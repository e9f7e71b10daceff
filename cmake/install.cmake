# What `cmake --install` installs: the program, and the man page and completions that it prints.
include(GNUInstallDirs)

# The installed program finds its libraries where the linker did, so it is copied unchanged.
set_target_properties(pinpoly PROPERTIES INSTALL_RPATH_USE_LINK_PATH ON BUILD_WITH_INSTALL_RPATH ON)
install(TARGETS pinpoly)
install(FILES "${PROJECT_SOURCE_DIR}/LICENSE" DESTINATION "${CMAKE_INSTALL_DATADIR}/licenses/pinpoly")

# Installs the output of `pinpoly <words>` as <folder>/<name>.
function(pinpoly_install_printed folder name)
  set(file "${CMAKE_CURRENT_BINARY_DIR}/${name}")
  list(JOIN ARGN " " words)
  install(CODE "execute_process(COMMAND \"$<TARGET_FILE:pinpoly>\" ${words}
                                OUTPUT_FILE \"${file}\" COMMAND_ERROR_IS_FATAL ANY)")
  install(FILES "${file}" DESTINATION "${folder}")
endfunction()

pinpoly_install_printed("${CMAKE_INSTALL_MANDIR}/man1" pinpoly.1 manual)
pinpoly_install_printed("${CMAKE_INSTALL_DATADIR}/bash-completion/completions" pinpoly completions bash)
pinpoly_install_printed("${CMAKE_INSTALL_DATADIR}/zsh/site-functions" _pinpoly completions zsh)
pinpoly_install_printed("${CMAKE_INSTALL_DATADIR}/fish/vendor_completions.d" pinpoly.fish completions fish)

# Adds no instruction sets, so that what is built runs on any host. CMAKE_CXX_FLAGS can ask for them.
function(TargetAddMarchExtensions target)
endfunction()

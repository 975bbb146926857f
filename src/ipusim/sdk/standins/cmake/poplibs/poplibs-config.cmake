# Found only if PopLibs' own package is not. The linker then finds each library by its plain name.
include(CMakeFindDependencyMacro)
find_dependency(poplar)

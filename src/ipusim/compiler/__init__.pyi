# The types of the names that `__init__.py` loads on first use.
from ipusim.compiler.driver import compile_files as compile_files
from ipusim.compiler.driver import compile_to_assembly as compile_to_assembly
from ipusim.compiler.driver import compile_to_ir as compile_to_ir
from ipusim.compiler.driver import compile_to_object as compile_to_object
from ipusim.compiler.driver import headers_of as headers_of
from ipusim.compiler.driver import preprocess_files as preprocess_files
from ipusim.compiler.driver import runtime as runtime
from ipusim.compiler.for_hosts import compile_text as compile_text
from ipusim.compiler.for_hosts import load_codelets as load_codelets

// Codelets include this header, and use no name from it.
#pragma once

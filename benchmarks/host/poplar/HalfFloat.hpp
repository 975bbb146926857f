#pragma once

using half = _Float16;

"""A C++ host program under `ipusim dap`."""

from debug.editor import Editor

CODELET = """#include <poplar/Vertex.hpp>
#include <print.h>
struct Square : poplar::Vertex {
  poplar::InOut<int> x;
  void compute() {
    int before = x;
    printf("from %d\\n", before);
    *x = before * before;
  }
};
"""
HOST = """#include <iostream>
#include <poplar/Engine.hpp>
#include <poplar/IPUModel.hpp>
using namespace poplar;
int main() {
  Device device = IPUModel().createDevice();
  Graph graph(device.getTarget());
  graph.addCodelets("square.cpp", CodeletFileType::Auto, "-O0");
  Tensor x = graph.addVariable(INT, {}, "x");
  graph.setTileMapping(x, 3);
  ComputeSet set = graph.addComputeSet("square");
  graph.setTileMapping(graph.addVertex(set, "Square", {{"x", x}}), 3);
  program::Sequence all{program::Copy(graph.addHostToDeviceFIFO("in", INT, 1), x), program::Execute(set),
                        program::Copy(x, graph.addDeviceToHostFIFO("out", INT, 1))};
  Engine engine(graph, all);
  engine.load(device);
  int value = 3;
  engine.connectStream("in", &value);
  engine.connectStream("out", &value);
  engine.run();
  engine.run();
  std::cout << "got " << value << "\\n";
}
"""


def test_a_breakpoint_in_each_run(sdk, tmp_path):
    (tmp_path / "square.cpp").write_text(CODELET)
    program = sdk.compile(HOST, cwd=tmp_path)
    with Editor(tmp_path, env=sdk.environment) as editor:
        editor.ask("launch", command=[str(program)])
        editor.break_at(tmp_path / "square.cpp", 8)
        editor.go()
        assert (editor.evaluate("before"), editor.evaluate("$tile")) == ("3", "3")
        editor.go("continue")
        assert editor.scope("Locals")["before"]["value"] == "9"
        assert editor.run_to_end() == 0
    assert [line.rpartition("] ")[2] for line in editor.output.splitlines()] == ["from 3", "from 9", "got 81"]

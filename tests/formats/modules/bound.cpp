// One of each thing that pybind11 can put in a module.
#include <pybind11/pybind11.h>

#include <string>

namespace py = pybind11;

extern "C" int vendorGemm(int);
extern "C" int vendorSoftmax(int);

namespace {
int gemm(int a, int b) { return vendorGemm(a + b); }
int scale(int x) { return 2 * x; }
double scale_by(double x, double by) { return x * by; }

struct Cache {
  int size = 0;
  void grow(int by) { size += by; }
  static int limit() { return 9; }
};
struct PagedCache : Cache {};
enum class Layout { rows, columns };

template <typename T>
void bind_typed(py::module_& m, const std::string& suffix) {
  m.def(("identity_of_type_" + suffix).c_str(), [](T x) { return x; });
}

void bind_infer(py::module_ m) {
  m.def("softmax", [](int x) { return vendorSoftmax(x); }, py::arg("x"));
  m.def_submodule("deep").def("f", [] {});
}
}  // namespace

PYBIND11_MODULE(bound, m) {
  m.doc() = "a module";
  m.attr("version") = "1.0";
  m.def("gemm", &gemm, "multiplies", py::arg("a"), py::arg("b") = 1);
  m.def("scale", &scale);
  m.def("scale", &scale_by, py::arg("x"), py::arg("by"));
  m.def("log_all", [](int level, py::args, py::kwargs) { return level; });
  m.def("wide", [](int, int, int, int, int, int) {}, py::arg("a"), py::arg("b"), py::arg("c"), py::arg("d"),
        py::arg("e") = 0, py::arg("f") = 0);
  m.attr("matmul") = m.attr("gemm");
  bind_infer(m.def_submodule("infer"));
  bind_typed<int>(m, "i32");
  bind_typed<float>(m, "f32");
  for (const char* name : {"first", "second"}) m.def(name, [] {});
  py::class_<Cache>(m, "Cache")
      .def(py::init<>())
      .def("grow", &Cache::grow, py::arg("by"))
      .def("shrink", [](Cache& cache, int by) { cache.size -= by; })
      .def_static("limit", &Cache::limit)
      .def_readwrite("size", &Cache::size);
  py::class_<PagedCache, Cache>(m, "PagedCache").def("pages", [](PagedCache&) { return 0; });
  py::enum_<Layout>(m, "Layout").value("rows", Layout::rows).value("columns", Layout::columns);
}

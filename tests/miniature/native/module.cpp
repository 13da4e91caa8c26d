#include <pybind11/pybind11.h>

#include "tensor.h"

namespace py = pybind11;
namespace ixformer {
int version();
}

#if EDITION == 3
#include "entry_points.h"

PYBIND11_MODULE(_ixformer_torch, m) {
  using namespace ixformer_torch_ext;
  py::class_<at::Tensor>(m, "Tensor").def(py::init<>());
  m.def("version", &ixformer::version);
  m.def("silu_and_mul_forward", &silu_and_mul_forward, py::arg("input"), py::arg("out"));
  m.def("rms_norm_forward", &rms_norm_forward);
  m.def("quant", py::overload_cast<at::Tensor&, double>(&quant));
  m.def("quant", py::overload_cast<at::Tensor&, at::Tensor&>(&quant));
}
#else
namespace ixformer::infer {
void silu_and_mul(at::Tensor&, at::Tensor&);
void rms_norm(at::Tensor&, at::Tensor&, at::Tensor&, double);
void topk_softmax(at::Tensor&, at::Tensor&);
}  // namespace ixformer::infer

PYBIND11_MODULE(_C, m) {
  py::class_<at::Tensor>(m, "Tensor").def(py::init<>());
  m.def("version", &ixformer::version);
  auto infer = m.def_submodule("infer");
  infer.def("silu_and_mul", &ixformer::infer::silu_and_mul, py::arg("input"), py::arg("out"));
  infer.def("rms_norm", [](at::Tensor& x, at::Tensor& weight, at::Tensor& out, double eps) {
    ixformer::infer::rms_norm(x, weight, out, eps);
  });
  infer.def("topk_softmax", &ixformer::infer::topk_softmax);
}
#endif

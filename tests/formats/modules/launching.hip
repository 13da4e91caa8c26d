// A module with two HIP kernels. It declares what it needs of HIP's headers itself.
struct dim3 {
  unsigned x, y, z;
  dim3(unsigned size = 1) : x(size), y(1), z(1) {}
};
extern "C" int __hipPushCallConfiguration(dim3, dim3, unsigned long = 0, void* = nullptr);
extern "C" int hipLaunchKernel(const void*, dim3, dim3, void**, unsigned long, void*);

__attribute__((global)) void scale(float* x) { x[0] *= 2; }
__attribute__((global)) void shift(float* x) { x[0] += 2; }

void run_scale(float* x) { scale<<<1, 1>>>(x); }
void run_shift(float* x) { shift<<<1, 1>>>(x); }

#ifndef __HIP_DEVICE_COMPILE__
#include <Python.h>

static PyObject* call_scale(PyObject*, PyObject*) { return run_scale(nullptr), Py_None; }
static PyObject* call_shift(PyObject*, PyObject*) { return run_shift(nullptr), Py_None; }
static PyMethodDef methods[] = {{"scale", call_scale, METH_NOARGS}, {"shift", call_shift, METH_NOARGS}, {}};
static PyModuleDef definition = {PyModuleDef_HEAD_INIT, "launching", nullptr, -1, methods};
PyMODINIT_FUNC PyInit_launching() { return PyModule_Create(&definition); }
#endif

// 3.x compiles these into its Python module, and 4.x into libixformer.
namespace ENTRY_POINTS {
#if EDITION == 3
void silu_and_mul_forward(at::Tensor& input, at::Tensor& out) { out.value = 2 * input.value; }
void rms_norm_forward(at::Tensor&, at::Tensor&, at::Tensor&, double) {}
#else
void silu_and_mul(at::Tensor& input, at::Tensor& out) { out.value = 2 * input.value; }
void rms_norm(at::Tensor&, at::Tensor&, at::Tensor&, double) {}
void topk_softmax(at::Tensor&, at::Tensor&) {}
#endif
void ixformer_linear(at::Tensor&, at::Tensor&, MaybeTensor) {}
void gptq_shuffle(at::Tensor&, MaybeTensor) {}
void dequant(at::Tensor&, at::Tensor&, MaybeTensor, double) {}
void quant(at::Tensor&, double) {}
void quant(at::Tensor&, at::Tensor&) {}
}  // namespace ENTRY_POINTS

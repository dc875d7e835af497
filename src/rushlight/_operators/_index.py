"""Where each operator is declared, and its public names. Generated from the table by `make stubs`."""

FAMILIES = {
    "creation.constants": (
        " _filled empty empty_like empty_permuted empty_strided eye full full_like new_empty new_empty_strided "
        " new_full new_ones new_zeros ones ones_like scalar_tensor zeros zeros_like "
    ),
    "creation.distributions": (
        " bernoulli_ bernoulli_functional cauchy cauchy_ exponential exponential_ geometric geometric_ log_normal "
        " log_normal_ normal_ normal_functional random random_ uniform uniform_ "
    ),
    "creation.random": (
        " _checked_std bernoulli normal rand rand_like randint randint_like randn randn_like "
    ),
    "creation.ranges": (
        " arange linspace logspace range "
    ),
    "creation.rejection": (
        " _sample_dirichlet _standard_gamma binomial poisson "
    ),
    "creation.sampling": (
        " multinomial randperm "
    ),
    "indexing.advanced": (
        " _index _index_put _index_put_ index index_put index_put_ "
    ),
    "indexing.flat": (
        " _one_hot one_hot put put_ take unravel_index "
    ),
    "indexing.masks": (
        " _masked_scatter _masked_scatter_ argwhere masked_scatter masked_scatter_ masked_scatter_backward "
        " masked_select nonzero nonzero_numpy nonzero_static "
    ),
    "indexing.scattering": (
        " gather scatter scatter_ scatter_add scatter_add_ scatter_reduce scatter_reduce_ take_along_dim "
    ),
    "indexing.slices": (
        " index_add index_add_ index_copy index_copy_ index_fill index_fill_ index_reduce index_reduce_ index_select "
    ),
    "linalg.contractions": (
        " bilinear einsum inner tensordot "
    ),
    "linalg.determinants": (
        " _linalg_cofactors _linalg_cofactors_along det linalg_det linalg_slogdet logdet slogdet "
    ),
    "linalg.distances": (
        " _cdist_forward _euclidean_dist cdist pdist "
    ),
    "linalg.eigen": (
        " linalg_eig linalg_eigh linalg_eigvals linalg_eigvalsh "
    ),
    "linalg.elimination": (
        " _lu_row_order linalg_ldl_factor linalg_ldl_factor_ex linalg_ldl_solve linalg_lu linalg_lu_factor "
        " linalg_lu_factor_ex linalg_lu_solve lu_solve lu_unpack "
    ),
    "linalg.factors": (
        " cholesky cholesky_inverse cholesky_solve linalg_cholesky linalg_cholesky_ex linalg_qr qr "
    ),
    "linalg.groups": (
        " _grouped_mm "
    ),
    "linalg.matrices": (
        " _linalg_check_phases linalg_diagonal "
    ),
    "linalg.norms": (
        " linalg_cond linalg_matrix_norm linalg_norm "
    ),
    "linalg.powers": (
        " linalg_matrix_exp linalg_matrix_power linalg_vander matrix_exp matrix_power vander "
    ),
    "linalg.products": (
        " addbmm addbmm_ addmm addmm_ addmv addmv_ baddbmm baddbmm_ bmm chain_matmul dot linalg_matmul "
        " linalg_multi_dot matmul mm mv "
    ),
    "linalg.reflections": (
        " geqrf linalg_householder_product orgqr ormqr "
    ),
    "linalg.singular": (
        " _linalg_lstsq linalg_lstsq linalg_matrix_rank linalg_pinv linalg_svd linalg_svdvals pinverse svd "
    ),
    "linalg.solvers": (
        " _linalg_inv_or_nan inverse linalg_inv linalg_inv_ex linalg_solve linalg_solve_ex linalg_solve_triangular "
        " linalg_tensorinv linalg_tensorsolve triangular_solve "
    ),
    "linalg.vectors": (
        " addr addr_ cross kron linalg_cross linalg_vecdot outer vdot "
    ),
    "nested.conversion": (
        " _nested_get_values _nested_view_from_buffer _nested_view_from_jagged lengths offsets to_padded_tensor values "
    ),
    "nested.products": (
        " _nested_matmul "
    ),
    "nested.views": (
        " _nested_expand _nested_expand_copy _nested_slice _nested_slice_copy _nested_unbind _nested_unbind_copy "
        " _nested_view _nested_view_copy "
    ),
    "nn.activations": (
        " _sigmoid_backward _tanh_backward erf erf_ gelu gelu_ gelu_backward relu relu_ sigmoid sigmoid_ tanh tanh_ "
        " threshold_backward "
    ),
    "nn.adam": (
        " _adamw_step_ "
    ),
    "nn.attention": (
        " _attention _attention_backward scaled_dot_product_attention "
    ),
    "nn.channel_norms": (
        " _batch_norm_evaluation _batch_norm_training _normalize _normalize_backward batch_norm instance_norm "
    ),
    "nn.cross_entropy": (
        " _class_indices _cross_entropy _cross_entropy_backward cross_entropy_loss nll_loss_nd "
    ),
    "nn.ctc": (
        " _ctc_loss _ctc_loss_backward ctc_loss "
    ),
    "nn.distances": (
        " cosine_embedding_loss cosine_similarity margin_ranking_loss pairwise_distance triplet_margin_loss "
    ),
    "nn.dropout": (
        " _random_slopes alpha_dropout dropout dropout_ feature_alpha_dropout feature_dropout feature_dropout_ rrelu "
        " rrelu_ "
    ),
    "nn.embedding": (
        " _embedding_backward _embedding_bag_of _largest_in_bags _sum_in_bags embedding embedding_bag "
        " embedding_renorm_ "
    ),
    "nn.fake_quantization": (
        " fake_quantize_per_channel_affine fake_quantize_per_tensor_affine "
    ),
    "nn.group_norm": (
        " _group_norm _group_norm_backward group_norm "
    ),
    "nn.layer_norm": (
        " _layer_norm_backward _rms_norm layer_norm rms_norm "
    ),
    "nn.linear": (
        " _linear _sum_of_outer_products linear "
    ),
    "nn.losses": (
        " _binary_cross_entropy _floored_spread _huber _logistic_loss _over_bernoulli_variance binary_cross_entropy "
        " binary_cross_entropy_with_logits huber_loss kl_div l1_loss mse_loss smooth_l1_loss "
    ),
    "nn.lstm": (
        " _lstm _lstm_backward "
    ),
    "nn.margins": (
        " hinge_embedding_loss multi_margin_loss multilabel_margin_loss poisson_nll_loss soft_margin_loss "
    ),
    "nn.piecewise_activations": (
        " _leaky_relu_backward _prelu_kernel _softshrink hardshrink hardshrink_backward hardsigmoid hardsigmoid_ "
        " hardsigmoid_backward hardswish hardswish_ hardswish_backward hardtanh hardtanh_ hardtanh_backward leaky_relu "
        " leaky_relu_ prelu relu6 relu6_ softshrink threshold threshold_ "
    ),
    "nn.quantized": (
        " _int_mm _quantized_linear "
    ),
    "nn.recurrence": (
        " _recurrence "
    ),
    "nn.recurrent_cells": (
        " _gru_cell _gru_cell_backward _lstm_cell _lstm_cell_backward gru_cell lstm_cell "
    ),
    "nn.smooth_activations": (
        " _elu_backward _gated _log_sigmoid_backward celu celu_ elu elu_ glu log_sigmoid mish mish_ mish_backward selu "
        " selu_ silu silu_ silu_backward softplus softplus_backward "
    ),
    "nn.softmax": (
        " _log_softmax _log_softmax_backward_data _softmax _softmax_backward_data log_softmax softmax "
    ),
    "ordering.counting": (
        " _histogramdd _unique2 bincount histc histogram histogramdd unique_consecutive unique_dim "
    ),
    "ordering.searching": (
        " bucketize isin searchsorted "
    ),
    "ordering.sorting": (
        " argsort msort sort topk "
    ),
    "pointwise.arithmetic": (
        " add add_ addcdiv addcdiv_ addcmul addcmul_ lerp lerp_ mul mul_ neg neg_ positive rsub sub sub_ "
    ),
    "pointwise.bessel": (
        " _airy_ai_slope _bessel i0 i0_ special_airy_ai special_bessel_j0 special_bessel_j1 special_bessel_y0 "
        " special_bessel_y1 special_i0e special_i1 special_i1e special_modified_bessel_i0 special_modified_bessel_i1 "
        " special_modified_bessel_k0 special_modified_bessel_k1 special_scaled_modified_bessel_k0 "
        " special_scaled_modified_bessel_k1 special_spherical_bessel_j0 "
    ),
    "pointwise.bitwise": (
        " bitwise_and bitwise_and_ bitwise_left_shift bitwise_left_shift_ bitwise_not bitwise_not_ bitwise_or "
        " bitwise_or_ bitwise_right_shift bitwise_right_shift_ bitwise_xor bitwise_xor_ logical_and logical_and_ "
        " logical_not logical_not_ logical_or logical_or_ logical_xor logical_xor_ "
    ),
    "pointwise.choices": (
        " _nan_to_num clamp clamp_ clamp_max clamp_max_ clamp_min clamp_min_ fmax fmin heaviside heaviside_ "
        " masked_fill masked_fill_ max maximum min minimum nan_to_num nan_to_num_ where "
    ),
    "pointwise.comparison": (
        " allclose eq eq_ ge ge_ gt gt_ isclose isfinite isinf isnan isneginf isposinf isreal le le_ lt lt_ ne ne_ "
        " signbit "
    ),
    "pointwise.division": (
        " __rtruediv__ _trunc_divide _trunc_divide_floats _trunc_divide_integers div div_ floor_divide floor_divide_ "
        " fmod fmod_ gcd gcd_ lcm lcm_ reciprocal reciprocal_ remainder remainder_ true_divide true_divide_ "
    ),
    "pointwise.exponential": (
        " _weighted_log exp exp2 exp2_ exp_ expm1 expm1_ log log10 log10_ log1p log1p_ log2 log2_ log_ logaddexp "
        " logaddexp2 logit logit_ xlogy xlogy_ "
    ),
    "pointwise.polynomials": (
        " _gegenbauer_polynomial _laguerre_polynomial special_chebyshev_polynomial_t special_chebyshev_polynomial_u "
        " special_chebyshev_polynomial_v special_chebyshev_polynomial_w special_hermite_polynomial_h "
        " special_hermite_polynomial_he special_laguerre_polynomial_l special_legendre_polynomial_p "
        " special_shifted_chebyshev_polynomial_t special_shifted_chebyshev_polynomial_u "
        " special_shifted_chebyshev_polynomial_v special_shifted_chebyshev_polynomial_w "
    ),
    "pointwise.powers": (
        " _binary_exponent _cube _mantissa float_power float_power_ frexp ldexp ldexp_ pow pow_ rsqrt rsqrt_ sqrt "
        " sqrt_ square square_ "
    ),
    "pointwise.probability": (
        " igamma igamma_ igammac igammac_ special_entr special_log_ndtr special_ndtr special_ndtri special_xlog1py "
    ),
    "pointwise.quantile_slopes": (
        " _dirichlet_grad _standard_gamma_grad "
    ),
    "pointwise.rounding": (
        " ceil ceil_ floor floor_ frac frac_ nextafter nextafter_ round round_ trunc trunc_ "
    ),
    "pointwise.signs": (
        " _conj_physical abs abs_ angle complex conj_physical conj_physical_ copysign copysign_ polar sgn sgn_ sign "
        " sign_ "
    ),
    "pointwise.special": (
        " _polygamma _polygamma_ digamma digamma_ erfc erfc_ erfinv erfinv_ lgamma lgamma_ mvlgamma mvlgamma_ "
        " polygamma polygamma_ special_erfcx special_zeta "
    ),
    "pointwise.trigonometry": (
        " acos acos_ acosh acosh_ asin asin_ asinh asinh_ atan atan2 atan2_ atan_ atanh atanh_ cos cos_ cosh cosh_ "
        " deg2rad deg2rad_ hypot hypot_ rad2deg rad2deg_ sin sin_ sinc sinc_ sinh sinh_ tan tan_ "
    ),
    "reductions.calculus": (
        " cumulative_trapezoid diff gradient trapezoid "
    ),
    "reductions.centred": (
        " _centred_sums "
    ),
    "reductions.extremes": (
        " amax amin aminmax argmax argmin max min "
    ),
    "reductions.moments": (
        " corrcoef cov std std_mean var var_mean "
    ),
    "reductions.norms": (
        " dist linalg_vector_norm norm renorm renorm_ "
    ),
    "reductions.ranks": (
        " kthvalue median mode nanmedian nanquantile quantile "
    ),
    "reductions.scans": (
        " _linear_recurrence _partial_product cummax cummin cumprod cumprod_ cumsum cumsum_ logcumsumexp prod "
    ),
    "reductions.sums": (
        " _nansum logsumexp mean nanmean nansum sum sum_to_size "
    ),
    "reductions.truth": (
        " _checked all any count_nonzero equal hash_tensor is_nonzero item "
    ),
    "segments.attention": (
        " _segment_attention _segment_attention_backward "
    ),
    "segments.copying": (
        " _segment_copy_ "
    ),
    "segments.products": (
        " _segment_matmul "
    ),
    "segments.reductions": (
        " _reduce_segments _segment_bound _segment_extreme _segment_spread _segment_sum "
    ),
    "segments.runs": (
        " segment_reduce "
    ),
    "segments.scans": (
        " _segment_cumprod _segment_cumprod_backward _segment_cumsum _segment_softmax _segment_softmax_backward "
    ),
    "shaping.copies": (
        " _pin_memory _to_copy clone copy copy_ fill fill_ to type_as zero_ "
    ),
    "shaping.diagonals": (
        " block_diag diag diag_embed diagflat fill_diagonal_ trace "
    ),
    "shaping.enlarging": (
        " constant_pad_nd repeat repeat_interleave tile "
    ),
    "shaping.joining": (
        " _choices cartesian_prod cat column_stack combinations dstack hstack stack vstack "
    ),
    "shaping.reordering": (
        " flip fliplr flipud roll rot90 "
    ),
    "shaping.triangles": (
        " tril tril_ tril_indices triu triu_ triu_indices "
    ),
    "sparse.conversion": (
        " _convert_indices_from_coo_to_csr _convert_indices_from_csr_to_coo _embedding_sparse_backward coalesce "
        " sparse_mask to_dense to_sparse to_sparse_csc to_sparse_csr "
    ),
    "sparse.keys": (
        " _key_runs _merge_keys _same_indices "
    ),
    "sparse.products": (
        " _csr_mm _csr_sampled_mm _sampled_product _sparse_addmm _sparse_times_dense "
    ),
    "sparse.sparse_products": (
        " _csr_product_columns _csr_product_lengths _csr_term_sums _term_sums "
    ),
    "sparse.views": (
        " _coalesced_ _indices _nnz _sparse_values _sparse_view _values ccol_indices col_indices crow_indices "
        " dense_dim indices is_coalesced row_indices sparse_dim sparse_resize_ sparse_resize_and_clear_ "
    ),
    "spatial.avg_pooling": (
        " _avg_pool _avg_pool_backward adaptive_avg_pool1d adaptive_avg_pool2d adaptive_avg_pool3d avg_pool1d "
        " avg_pool2d avg_pool3d "
    ),
    "spatial.convolution": (
        " _convolution_input_backward _convolution_weight_backward conv1d conv2d conv3d conv_tbc conv_transpose1d "
        " conv_transpose2d conv_transpose3d convolution "
    ),
    "spatial.fractional_pooling": (
        " fractional_max_pool2d fractional_max_pool3d "
    ),
    "spatial.grid_sampling": (
        " affine_grid_generator grid_sampler "
    ),
    "spatial.interpolation": (
        " _interpolate _interpolate_backward "
    ),
    "spatial.max_pooling": (
        " _adaptive_max_pool _max_pool _max_pool_backward _max_pool_values adaptive_max_pool1d adaptive_max_pool2d "
        " adaptive_max_pool3d max_pool1d max_pool1d_with_indices max_pool2d max_pool2d_with_indices max_pool3d "
        " max_pool3d_with_indices "
    ),
    "spatial.rearranging": (
        " channel_shuffle pad pixel_shuffle pixel_unshuffle "
    ),
    "spatial.windows": (
        " _add_windows _take_windows col2im im2col "
    ),
    "spectral.frequencies": (
        " fft_fftfreq fft_fftshift fft_ifftshift fft_rfftfreq "
    ),
    "spectral.kernels": (
        " _fft_c2c _fft_c2r _fft_r2c "
    ),
    "spectral.short_time": (
        " istft stft "
    ),
    "spectral.transforms": (
        " fft_fft fft_fft2 fft_fftn fft_hfft fft_hfft2 fft_hfftn fft_ifft fft_ifft2 fft_ifftn fft_ihfft fft_ihfft2 "
        " fft_ihfftn fft_irfft fft_irfft2 fft_irfftn fft_rfft fft_rfft2 fft_rfftn "
    ),
    "spectral.windows": (
        " bartlett_window blackman_window hamming_window hann_window kaiser_window "
    ),
    "views.broadcasting": (
        " atleast_1d atleast_2d atleast_3d broadcast_tensors broadcast_to meshgrid "
    ),
    "views.composites": (
        " adjoint chunk contiguous expand_as flatten mH mT matrix_H movedim narrow narrow_copy numpy_T ravel reshape "
        " reshape_as split swapaxes swapaxes_ swapdims swapdims_ tensor_split transpose unflatten view_as "
    ),
    "views.mapping": (
        " _examples_of _sum_of_examples _whole_of "
    ),
    "views.rebinding": (
        " _set_ detach_ resize_ resize_as_ set_ "
    ),
    "views.reinterpreting": (
        " _conj _conj_copy _neg_view _neg_view_copy conj imag real resolve_conj resolve_neg view view_as_complex "
        " view_as_complex_copy view_as_real view_as_real_copy view_copy "
    ),
    "views.reshaping": (
        " _unsafe_view alias alias_copy detach detach_copy permute permute_copy squeeze squeeze_ squeeze_copy t t_ "
        " t_copy transpose transpose_ transpose_copy unsqueeze unsqueeze_ unsqueeze_copy view view_copy "
    ),
    "views.slicing": (
        " diagonal diagonal_copy diagonal_scatter select select_copy select_scatter slice slice_copy slice_inverse "
        " slice_scatter split split_copy split_with_sizes split_with_sizes_copy unbind unbind_copy "
    ),
    "views.splitting": (
        " dsplit hsplit vsplit "
    ),
    "views.striding": (
        " _reshape_alias _reshape_alias_copy as_strided as_strided_ as_strided_copy as_strided_scatter expand "
        " expand_copy unfold unfold_copy "
    ),
}
FUNCTIONS = (
    " _conj _conj_copy _convert_indices_from_coo_to_csr _convert_indices_from_csr_to_coo _dirichlet_grad "
    " _grouped_mm _int_mm _neg_view _neg_view_copy _nested_expand_copy _nested_get_values _nested_slice_copy "
    " _nested_unbind_copy _nested_view_copy _nested_view_from_buffer _nested_view_from_jagged _reshape_alias_copy "
    " _sample_dirichlet _segment_reduce=segment_reduce _standard_gamma _standard_gamma_grad abs abs_ absolute=abs "
    " absolute_=abs_ acos acos_ acosh acosh_ adaptive_avg_pool1d adaptive_max_pool1d add addbmm addcdiv addcmul "
    " addmm addmv addr adjoint affine_grid_generator alias_copy all allclose alpha_dropout amax amin aminmax angle "
    " any arange arccos=acos arccos_=acos_ arccosh=acosh arccosh_=acosh_ arcsin=asin arcsin_=asin_ arcsinh=asinh "
    " arcsinh_=asinh_ arctan2=atan2 arctan=atan arctan_=atan_ arctanh=atanh arctanh_=atanh_ argmax argmin argsort "
    " argwhere as_strided as_strided_ as_strided_copy as_strided_scatter asin asin_ asinh asinh_ atan atan2 atan_ "
    " atanh atanh_ avg_pool1d baddbmm bartlett_window batch_norm bernoulli bilinear "
    " binary_cross_entropy_with_logits bincount binomial bitwise_and bitwise_left_shift bitwise_not bitwise_not_ "
    " bitwise_or bitwise_right_shift bitwise_xor blackman_window bmm broadcast_to bucketize cat ceil ceil_ celu "
    " celu_ channel_shuffle cholesky cholesky_inverse cholesky_solve chunk clamp clamp_ clamp_max clamp_min "
    " clip=clamp clip_=clamp_ clone column_stack combinations complex concat=cat concatenate=cat conj "
    " conj_physical constant_pad_nd conv1d conv2d conv3d conv_tbc conv_transpose1d conv_transpose2d "
    " conv_transpose3d convolution copysign corrcoef cos cos_ cosh cosh_ cosine_embedding_loss cosine_similarity "
    " count_nonzero cov cross cummax cummin cumprod cumprod_ cumsum cumsum_ cumulative_trapezoid deg2rad deg2rad_ "
    " det detach detach_ detach_copy diag diag_embed diagflat diagonal diagonal_copy diagonal_scatter diff digamma "
    " digamma_ dist div div_ divide=div dot dropout dropout_ dsmm=mm dsplit dstack embedding embedding_bag "
    " embedding_renorm_ empty empty_like empty_permuted empty_strided eq equal erf erf_ erfc erfc_ erfinv erfinv_ "
    " exp exp2 exp2_ exp_ expand_copy expm1 expm1_ eye fake_quantize_per_channel_affine "
    " fake_quantize_per_tensor_affine feature_alpha_dropout feature_dropout feature_dropout_ fill fix=trunc "
    " fix_=trunc_ flatten flip fliplr flipud float_power floor floor_ floor_divide fmax fmin fmod frac frac_ frexp "
    " full full_like gather gcd ge geqrf ger=outer gradient greater=gt greater_equal=ge grid_sampler "
    " grid_sampler_2d=grid_sampler grid_sampler_3d=grid_sampler group_norm gru_cell gt hamming_window hann_window "
    " hardshrink hash_tensor heaviside hinge_embedding_loss histc histogram histogramdd hsplit hstack hypot i0 i0_ "
    " igamma igammac imag index_add index_copy index_fill index_put index_put_ index_reduce index_select inner "
    " instance_norm inverse is_nonzero isclose isfinite isin isinf isnan isneginf isposinf isreal istft "
    " kaiser_window kl_div kron kthvalue layer_norm lcm ldexp le lerp less=lt less_equal=le lgamma lgamma_ "
    " linspace log log10 log10_ log1p log1p_ log2 log2_ log_ log_softmax logaddexp logaddexp2 logcumsumexp logdet "
    " logical_and logical_not logical_not_ logical_or logical_xor logit logit_ logspace logsumexp lstm_cell lt "
    " lu_solve lu_unpack margin_ranking_loss masked_fill masked_scatter masked_select matmul matrix_exp "
    " matrix_power max max_pool1d max_pool1d_with_indices max_pool2d max_pool3d maximum mean median min minimum mm "
    " mode moveaxis=movedim movedim msort mul multinomial multiply=mul mv mvlgamma mvlgamma_ nan_to_num "
    " nan_to_num_ nanmean nanmedian nanquantile nansum narrow narrow_copy native_channel_shuffle=channel_shuffle "
    " ne neg neg_ negative=neg negative_=neg_ nextafter nonzero_static norm normal not_equal=ne ones ones_like "
    " orgqr ormqr outer pairwise_distance pdist permute permute_copy pinverse pixel_shuffle pixel_unshuffle "
    " poisson poisson_nll_loss polar polygamma positive pow pow_ prelu prod put qr quantile rad2deg rad2deg_ rand "
    " rand_like randint randint_like randn randn_like randperm range ravel real reciprocal reciprocal_ relu relu_ "
    " remainder renorm renorm_ repeat_interleave reshape resize_as_ resolve_conj resolve_neg rms_norm roll rot90 "
    " round round_ row_stack=vstack rrelu rrelu_ rsqrt rsqrt_ rsub scalar_tensor scatter scatter_add "
    " scatter_reduce searchsorted segment_reduce select select_copy select_scatter selu selu_ sgn sgn_ sigmoid "
    " sigmoid_ sign sign_ signbit sin sin_ sinc sinc_ sinh sinh_ slice_copy slice_inverse slice_scatter slogdet "
    " softmax sort split split_copy split_with_sizes split_with_sizes_copy spmm=mm sqrt sqrt_ square square_ "
    " squeeze squeeze_copy stack std std_mean stft sub subtract=sub sum svd swapaxes swapdims t t_copy take "
    " take_along_dim tan tan_ tanh tanh_ tensor_split threshold threshold_ tile topk trace transpose "
    " transpose_copy trapezoid trapz=trapezoid triangular_solve tril tril_ tril_indices triplet_margin_loss triu "
    " triu_ triu_indices true_divide true_divide_ trunc trunc_ unbind unbind_copy unflatten unfold_copy "
    " unravel_index unsafe_chunk=chunk unsafe_split=split unsafe_split_with_sizes=split unsqueeze unsqueeze_copy "
    " vander var var_mean vdot view_as_complex view_as_complex_copy view_as_real view_as_real_copy view_copy "
    " vsplit vstack where xlogy zero_ zeros zeros_like "
)
METHODS = (
    " __abs__=abs __add__=add __and__=bitwise_and __div__=div __eq__=eq __floordiv__=floor_divide __ge__=ge "
    " __gt__=gt __iadd__=add_ __iand__=bitwise_and_ __ifloordiv__=floor_divide_ __ilshift__=bitwise_left_shift_ "
    " __imod__=remainder_ __imul__=mul_ __invert__=bitwise_not __ior__=bitwise_or_ __ipow__=pow_ "
    " __irshift__=bitwise_right_shift_ __isub__=sub_ __itruediv__=div_ __ixor__=bitwise_xor_ __le__=le "
    " __lshift__=bitwise_left_shift __lt__=lt __matmul__=matmul __mod__=remainder __mul__=mul __ne__=ne "
    " __neg__=neg __or__=bitwise_or __pos__=positive __pow__=pow __radd__=add __rand__=bitwise_and "
    " __rdiv__=__rtruediv__ __rmul__=mul __ror__=bitwise_or __rshift__=bitwise_right_shift __rsub__=rsub "
    " __rtruediv__ __rxor__=bitwise_xor __sub__=sub __truediv__=div __xor__=bitwise_xor _coalesced_ _conj _indices "
    " _neg_view _nnz _values abs abs_ absolute=abs absolute_=abs_ acos acos_ acosh acosh_ add add_ addbmm addbmm_ "
    " addcdiv addcdiv_ addcmul addcmul_ addmm addmm_ addmv addmv_ addr addr_ adjoint all allclose amax amin "
    " aminmax angle any arccos=acos arccos_=acos_ arccosh=acosh arccosh_=acosh_ arcsin=asin arcsin_=asin_ "
    " arcsinh=asinh arcsinh_=asinh_ arctan2=atan2 arctan2_=atan2_ arctan=atan arctan_=atan_ arctanh=atanh "
    " arctanh_=atanh_ argmax argmin argsort argwhere as_strided as_strided_ as_strided_scatter asin asin_ asinh "
    " asinh_ atan atan2 atan2_ atan_ atanh atanh_ baddbmm baddbmm_ bernoulli bernoulli_ bincount bitwise_and "
    " bitwise_and_ bitwise_left_shift bitwise_left_shift_ bitwise_not bitwise_not_ bitwise_or bitwise_or_ "
    " bitwise_right_shift bitwise_right_shift_ bitwise_xor bitwise_xor_ bmm broadcast_to cauchy_ ccol_indices ceil "
    " ceil_ cholesky cholesky_inverse cholesky_solve chunk clamp clamp_ clamp_max clamp_max_ clamp_min clamp_min_ "
    " clip=clamp clip_=clamp_ clone coalesce col_indices conj conj_physical conj_physical_ contiguous copy_ "
    " copysign copysign_ corrcoef cos cos_ cosh cosh_ count_nonzero cov cross crow_indices cummax cummin cumprod "
    " cumprod_ cumsum cumsum_ deg2rad deg2rad_ dense_dim det detach detach_ diag diag_embed diagflat diagonal "
    " diagonal_scatter diff digamma digamma_ dist div div_ divide=div divide_=div_ dot dsmm=mm dsplit empty_like "
    " eq eq_ equal erf erf_ erfc erfc_ erfinv erfinv_ exp exp2 exp2_ exp_ expand expand_as expm1 expm1_ "
    " exponential_ fill_ fill_diagonal_ fix=trunc fix_=trunc_ flatten flip fliplr flipud float_power float_power_ "
    " floor floor_ floor_divide floor_divide_ fmax fmin fmod fmod_ frac frac_ frexp full_like gather gcd gcd_ ge "
    " ge_ geometric_ geqrf ger=outer greater=gt greater_=gt_ greater_equal=ge greater_equal_=ge_ gt gt_ hardshrink "
    " hash_tensor heaviside heaviside_ histc histogram hsplit hypot hypot_ i0 i0_ igamma igamma_ igammac igammac_ "
    " index_add index_add_ index_copy index_copy_ index_fill index_fill_ index_put index_put_ index_reduce "
    " index_reduce_ index_select indices inner inverse is_coalesced is_nonzero isclose isfinite isinf isnan "
    " isneginf isposinf isreal istft item kron kthvalue lcm lcm_ ldexp ldexp_ le le_ lengths lerp lerp_ less=lt "
    " less_=lt_ less_equal=le less_equal_=le_ lgamma lgamma_ log log10 log10_ log1p log1p_ log2 log2_ log_ "
    " log_normal_ log_softmax logaddexp logaddexp2 logcumsumexp logdet logical_and logical_and_ logical_not "
    " logical_not_ logical_or logical_or_ logical_xor logical_xor_ logit logit_ logsumexp lt lt_ lu_solve "
    " masked_fill masked_fill_ masked_scatter masked_scatter_ masked_select matmul matrix_exp matrix_power max "
    " maximum mean median min minimum mm mode moveaxis=movedim movedim msort mul mul_ multinomial multiply=mul "
    " multiply_=mul_ mv mvlgamma mvlgamma_ nan_to_num nan_to_num_ nanmean nanmedian nanquantile nansum narrow "
    " narrow_copy ne ne_ neg neg_ negative=neg negative_=neg_ new_empty new_empty_strided new_full new_ones "
    " new_zeros nextafter nextafter_ nonzero_static norm normal_ not_equal=ne not_equal_=ne_ offsets ones_like "
    " orgqr ormqr outer permute pinverse polygamma polygamma_ positive pow pow_ prelu prod put put_ qr quantile "
    " rad2deg rad2deg_ random_ ravel reciprocal reciprocal_ relu relu_ remainder remainder_ renorm renorm_ repeat "
    " repeat_interleave reshape reshape_as resize_ resize_as_ resolve_conj resolve_neg roll rot90 round round_ "
    " row_indices rsqrt rsqrt_ scatter scatter_ scatter_add scatter_add_ scatter_reduce scatter_reduce_ select "
    " select_scatter set_ sgn sgn_ sigmoid sigmoid_ sign sign_ signbit sin sin_ sinc sinc_ sinh sinh_ "
    " slice_inverse slice_scatter slogdet softmax sort sparse_dim sparse_mask sparse_resize_ "
    " sparse_resize_and_clear_ split split_with_sizes spmm=mm sqrt sqrt_ square square_ squeeze squeeze_ std stft "
    " sub sub_ subtract=sub subtract_=sub_ sum sum_to_size svd swapaxes swapaxes_ swapdims swapdims_ t t_ take "
    " take_along_dim tan tan_ tanh tanh_ tensor_split tile to to_dense to_padded_tensor to_sparse "
    " to_sparse_coo=to_sparse to_sparse_csc to_sparse_csr topk trace transpose transpose_ triangular_solve tril "
    " tril_ triu triu_ true_divide true_divide_ trunc trunc_ type_as unbind unflatten unfold uniform_ "
    " unsafe_chunk=chunk unsafe_split=split unsafe_split_with_sizes=split unsqueeze unsqueeze_ values var vdot "
    " view view_as vsplit where xlogy xlogy_ zero_ zeros_like "
)
REFLECTED_METHODS = (
    " __rfloordiv__=floor_divide __rlshift__=bitwise_left_shift __rmatmul__=matmul __rmod__=remainder __rpow__=pow "
    " __rrshift__=bitwise_right_shift "
)
PROPERTIES = (
    " H=matrix_H T=numpy_T imag mH mT matrix_H numpy_T real "
)
SETTERS = (
    " imag real "
)
PROPERTY_SUMMARIES = {
    'H': 'The conjugate transpose of a matrix, as a view.',
    'T': 'A view with the dimensions in reverse order.',
    'imag': 'A view of the imaginary part of a complex tensor.',
    'mH': 'A conjugated view with the last two dimensions swapped.',
    'mT': 'A view with the last two dimensions swapped.',
    'matrix_H': 'The conjugate transpose of a matrix, as a view.',
    'numpy_T': 'A view with the dimensions in reverse order.',
    'real': 'A view of the real part.',
}

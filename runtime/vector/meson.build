install_data('weft_vector.h', 'weft_vector_math.h', install_dir: support_dir / 'include')

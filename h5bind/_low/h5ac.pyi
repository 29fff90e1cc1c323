from typing_extensions import disjoint_base

@disjoint_base
class CacheConfig:
    rpt_fcn_enabled: bool
    evictions_enabled: bool
    set_initial_size: bool
    initial_size: int
    min_clean_fraction: float
    max_size: int
    min_size: int
    epoch_length: int
    incr_mode: int
    lower_hr_threshold: float
    increment: float
    apply_max_increment: bool
    max_increment: int
    flash_incr_mode: int
    flash_multiple: float
    flash_threshold: float
    decr_mode: int
    upper_hr_threshold: float
    decrements: float
    apply_max_decrement: bool
    max_decrement: int
    epochs_before_eviction: int
    apply_empty_reserve: bool
    empty_reserve: float
    dirty_bytes_threshold: int
    @property
    def version(self) -> int: ...

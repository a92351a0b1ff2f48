"""The conditions that can be simulated, as data. Together they take every path of every tree."""

from collections.abc import Mapping
from dataclasses import dataclass, field, fields, replace
from typing import Any, TypeAlias

from ecgeval.support.errors import EcgevalError, checked_name

Range: TypeAlias = tuple[float, float]


@dataclass(frozen=True)
class Condition:
    """How to make one kind of ECG. What is left unset is as in a healthy person.

    Attributes:
        report: What a cardiologist would write.
        shows: The findings that it must have, and after a minus sign those that it must lack.
        peaks: For some leads, the height of R (if positive) or the depth of S, in mV.
    """

    report: str
    shows: str = ""
    diagnoses: tuple[str, ...] = ()
    rhythm: str | None = None
    heart_rate_bpm: Range | None = None
    pr_ms: Range | None = None
    shape: str | None = None
    qrs_ms: Range | None = None
    axis_deg: Range | None = None
    peaks: Mapping[str, float] | None = field(default=None, hash=False)
    recovery: str | None = None

    @property
    def defining(self) -> dict[str, bool]:
        """The findings without which it is not this condition."""
        return _signed(self.shows)

    @property
    def intended(self) -> dict[str, bool]:
        """The defining findings, and a healthy person's for what the condition leaves alone."""
        if self.shape or self.qrs_ms or self.axis_deg or self.peaks:
            return self.defining
        return _signed(f"{_HEALTHY_QRS} {'' if self.recovery else _HEALTHY_ST_T} {self.shows}")


def _signed(words: str) -> dict[str, bool]:
    return {word.lstrip("-"): not word.startswith("-") for word in words.split()}


_TERRITORIES = ("anterior", "inferior", "lateral")
_HEALTHY_QRS = (
    "-qrs_wide -lbbb -rbbb -lad -rad_lpfb -rad_rvh -r_avl -sokolow -cornell -dom_r_v1 "
    + " ".join(f"-path_q_{territory}" for territory in _TERRITORIES)
)
_HEALTHY_ST_T = "-lv_strain " + " ".join(
    f"-{finding}_{territory}" for finding in ("ste", "std", "twi") for territory in _TERRITORIES
)

_AF = "atrial_fibrillation"
_AVB2 = "second_degree_av_block"
_AVB3 = "third_degree_av_block"
_LBBB = "complete_left_bundle_branch_block"
_RBBB = "complete_right_bundle_branch_block"
_LVH = "left_ventricular_hypertrophy"
_RVH = "right_ventricular_hypertrophy"
_PAC = "premature_atrial_complex"
_PVC = "premature_ventricular_complex"

# fmt: off
_RHYTHMS = {
    "normal": Condition(
        "sinus rhythm. normal ECG", "conduct_1to1 -pr_long -dropped_beat -premature -afib"),
    "sinus_bradycardia": Condition(
        "sinus bradycardia", "slow_rate rr_regular -afib -av_dissoc", heart_rate_bpm=(44, 58)),
    "sinus_tachycardia": Condition("sinus tachycardia", "-slow_rate", heart_rate_bpm=(102, 130)),
    "sinus_arrhythmia": Condition(
        "sinus arrhythmia", "slow_rate -rr_regular", (), "sinus_arrhythmia", (50, 62)),
    "sinus_pause": Condition(
        "sinus rhythm with a pause", "dropped_beat -blocked_p", (), "sinus_pause", (60, 80)),
    "junctional_rhythm": Condition("junctional rhythm", "rr_regular", (), "junctional", (42, 60)),
    "supraventricular_tachycardia": Condition(
        "supraventricular tachycardia", "-slow_rate rr_regular", (), "junctional", (145, 185)),
    _AF: Condition("atrial fibrillation", "afib -rr_regular", (_AF,), "fibrillation", (62, 130)),
    "atrial_flutter": Condition("atrial flutter", "", (), "flutter", (66, 150)),
    "first_degree_av_block": Condition(
        "first-degree AV block", "conduct_1to1 pr_long", ("first_degree_av_block",),
        heart_rate_bpm=(52, 80), pr_ms=(220, 300)),
    _AVB2: Condition(
        "second-degree AV block, Mobitz I", "-conduct_1to1 dropped_beat blocked_p", (_AVB2,),
        "wenckebach", (50, 64), (160, 200)),
    "mobitz_2": Condition(
        "second-degree AV block, Mobitz II", "-conduct_1to1 dropped_beat blocked_p", (_AVB2,),
        "mobitz_2", (50, 66)),
    "two_to_one_block": Condition("2:1 AV block", "-conduct_1to1", (), "two_to_one", (34, 44)),
    _AVB3: Condition(
        "third-degree AV block", "slow_rate rr_regular -afib av_dissoc -conduct_1to1", (_AVB3,),
        "complete_block", (33, 48)),
    "complete_block_in_af": Condition(
        "atrial fibrillation with third-degree AV block", "slow_rate rr_regular afib",
        (_AVB3, _AF), "fibrillation_with_block", (35, 50)),
    _PAC: Condition(
        "premature atrial complexes", "premature -prem_wide", (_PAC,), "early_atrial", (56, 82)),
    _PVC: Condition(
        "premature ventricular complexes", "premature prem_wide", (_PVC,), "early_ventricular",
        (56, 86)),
    "ventricular_bigeminy": Condition(
        "ventricular bigeminy", "premature prem_wide", (_PVC,), "bigeminy", (60, 84)),
}

_WIDE = (138, 162)
_LEFT = "qrs_wide dom_s_v1v2 mono_lat"
_CONDUCTION = {
    _LBBB: Condition(
        "complete left bundle branch block", f"{_LEFT} notch_lat lbbb", (_LBBB,),
        shape="left_block_notched", qrs_ms=_WIDE),
    "lbbb_without_notch": Condition(
        "complete left bundle branch block", f"{_LEFT} -notch_lat rpeak_v5v6 lbbb", (_LBBB,),
        shape="left_block_smooth", qrs_ms=_WIDE),
    "wide_qrs_early_peak": Condition(
        "intraventricular conduction delay", f"{_LEFT} -notch_lat -rpeak_v5v6",
        shape="left_block_early_peak", qrs_ms=(136, 146)),
    "wide_qrs": Condition(
        "intraventricular conduction delay",
        "qrs_wide dom_s_v1v2 -mono_lat -rsr_v1v2 -broad_r_v1", qrs_ms=(136, 152)),
    _RBBB: Condition(
        "complete right bundle branch block",
        "qrs_wide rsr_v1v2 slurred_s -dom_s_v1v2 rbbb -axis_gt60 -r_v1_tall", (_RBBB,),
        shape="right_block", qrs_ms=_WIDE),
    "rbbb_with_qr": Condition(
        "complete right bundle branch block", "qrs_wide -rsr_v1v2 broad_r_v1 slurred_s rbbb",
        (_RBBB,), shape="right_block_qr", qrs_ms=_WIDE),
    "wide_rsr_without_s": Condition(
        "intraventricular conduction delay", "qrs_wide rsr_v1v2 -slurred_s",
        shape="late_forward", qrs_ms=_WIDE),
    "wide_qr_without_s": Condition(
        "intraventricular conduction delay", "qrs_wide -rsr_v1v2 broad_r_v1 -slurred_s",
        shape="late_forward_qr", qrs_ms=_WIDE),
    "left_anterior_fascicular_block": Condition(
        "left anterior fascicular block", "-lbbb lad qr_i_avl rs_inf",
        ("left_anterior_fascicular_block",), shape="anterior_fascicle", qrs_ms=(92, 108)),
    "left_axis_with_inferior_qs": Condition(
        "left axis deviation", "-lbbb lad qr_i_avl -rs_inf", shape="left_axis_qs"),
    "left_axis": Condition("left axis deviation", "-lbbb lad -qr_i_avl", shape="left_axis_no_q"),
    "left_posterior_fascicular_block": Condition(
        "left posterior fascicular block", "-lbbb rad_lpfb rs_i_avl qr_inf",
        ("left_posterior_fascicular_block",), shape="posterior_fascicle", qrs_ms=(92, 108)),
    "right_axis": Condition(
        "right axis deviation", "-lbbb rad_lpfb rs_i_avl -qr_inf -rbbb rad_rvh -dom_r_v1",
        shape="right_axis_no_q"),
    "right_axis_with_lateral_qs": Condition(
        "right axis deviation", "-lbbb rad_lpfb -rs_i_avl", shape="right_axis_qs"),
    _RVH: Condition(
        "right ventricular hypertrophy", "-rbbb rad_rvh dom_r_v1", (_RVH,),
        shape="right_hypertrophy", qrs_ms=(78, 90)),
    "rvh_with_rbbb": Condition(
        "right bundle branch block. right ventricular hypertrophy", "rbbb axis_gt60",
        (_RVH, _RBBB), shape="right_block", qrs_ms=_WIDE, axis_deg=(80, 120)),
    "rvh_with_rbbb_and_tall_r": Condition(
        "right bundle branch block. right ventricular hypertrophy", "rbbb -axis_gt60 r_v1_tall",
        (_RVH, _RBBB), shape="right_block", qrs_ms=_WIDE, peaks={"V1": 1.9, "V5": 1.3}),
}
# fmt: on


def _high_voltage(*, r_avl: bool, sokolow: bool, cornell: bool, strain: bool) -> Condition:
    met = {"r_avl": r_avl, "sokolow": sokolow, "cornell": cornell}
    hypertrophy = strain or sum(met.values()) > 1
    return Condition(
        "left ventricular hypertrophy" + " with strain" * strain if hypertrophy else "high voltage",
        " ".join(
            name if has else f"-{name}" for name, has in (met | {"lv_strain": strain}).items()
        ),
        (_LVH,) if hypertrophy else (),
        qrs_ms=(98, 108) if cornell else (82, 94),
        axis_deg=(-15, 8) if r_avl else (10, 30),
        peaks={
            "aVL": 1.4 if r_avl else 0.6,
            "V1": -1.8 if sokolow else -1.1,
            "V3": (-1.8 if r_avl else -2.5) if cornell else -0.7,
            "V5": 2.5 if sokolow else 1.4,
        },
        recovery="strain" if strain else None,
    )


_VOLTAGE = {
    name: _high_voltage(
        r_avl="a" in met, sokolow="s" in met, cornell="c" in met, strain=name.endswith("strain")
    )
    for name, met in {
        _LVH: "asc",
        "lvh_by_avl_and_sokolow": "as",
        "lvh_by_avl_and_cornell": "ac",
        "lvh_by_sokolow_and_cornell": "sc",
        "lvh_by_avl_and_strain": "a",
        "lvh_by_sokolow_and_strain": "s",
        "lvh_by_cornell_and_strain": "c",
        "high_avl_voltage": "a",
        "high_sokolow_voltage": "s",
        "high_cornell_voltage": "c",
    }.items()
}


def _coronary(territory: str) -> dict[str, Condition]:
    infarction, ischemia = f"{territory}_myocardial_infarction", f"{territory}_ischemia"
    return {
        infarction: Condition(
            f"acute {territory} myocardial infarction",
            f"ste_{territory}",
            (infarction,),
            recovery=f"{territory}_injury",
        ),
        f"old_{territory}_infarction": Condition(
            f"old {territory} myocardial infarction",
            f"-ste_{territory} path_q_{territory}",
            (infarction,),
            shape=f"{territory}_scar",
            qrs_ms=(92, 106),
        ),
        ischemia: Condition(
            f"{territory} ST depression, suggesting ischemia",
            f"std_{territory}",
            (ischemia,),
            recovery=f"{territory}_depression",
        ),
        f"{territory}_t_inversion": Condition(
            f"{territory} T-wave inversion, suggesting ischemia",
            f"-std_{territory} twi_{territory}",
            (ischemia,),
            recovery=f"{territory}_inversion",
        ),
    }


CONDITIONS: Mapping[str, Condition] = (
    _RHYTHMS
    | _CONDUCTION
    | _VOLTAGE
    | {name: each for territory in _TERRITORIES for name, each in _coronary(territory).items()}
)
RHYTHM_CONDITIONS = tuple(_RHYTHMS)


def condition_named(name: str) -> Condition:
    """A condition of the table, or a rhythm and a kind of beat joined by `+`."""
    parts = [checked_name("condition", part, CONDITIONS) for part in name.split("+")]
    if len(parts) == 1:
        return CONDITIONS[name]
    if len(parts) > 2 or (parts[0] in _RHYTHMS) == (parts[1] in _RHYTHMS):
        raise EcgevalError(
            f"the conditions in {name!r} cannot be joined",
            cure=f"Join one of the rhythms ({', '.join(_RHYTHMS)}) to one other condition.",
        )
    rhythm, beat = (CONDITIONS[part] for part in sorted(parts, key=lambda p: p not in _RHYTHMS))
    given: dict[str, Any] = {
        each.name: getattr(rhythm, each.name) or getattr(beat, each.name) for each in fields(beat)
    }
    return replace(
        Condition(**given),
        report=f"{rhythm.report.removesuffix('. normal ECG')}. {beat.report}",
        shows=f"{rhythm.shows} {beat.shows}",
        diagnoses=rhythm.diagnoses + beat.diagnoses,
    )


def conditions_showing(findings: Mapping[str, bool]) -> list[str]:
    """The conditions that promise all these findings, such as one path of a tree."""
    return [name for name, each in CONDITIONS.items() if findings.items() <= each.intended.items()]

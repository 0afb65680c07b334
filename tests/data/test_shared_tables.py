"""Real files, against pandas with each file's dialect spelt out."""

import pandas as pd
import pytest

from wsnmerge.data.inspection import inspect

pytestmark = pytest.mark.shared

# The number of time columns, and the options for pandas.
DIALECTS = {
    "files/logs/AirQualityUCI.csv": (
        2,
        {"sep": ";", "decimal": ",", "usecols": range(15), "na_values": ["-200", "-200,0"]},
    ),
    "files/logs/campbell_toa5_skisf.dat": (
        1,
        {"skiprows": [0, 2, 3], "na_values": "NAN", "encoding": "latin-1"},
    ),
    "files/logs/hobo_rh_bom.csv": (1, {"skiprows": 1}),
    "files/logs/rattle_weather.arff": (
        1,
        {"comment": "@", "header": None, "na_values": "?", "quotechar": "'"},
    ),
    "files/logs/thingspeak_weather.csv": (1, {}),
    "files/logs/ulb_tmote_R1.txt": (0, {"sep": r"\s+", "decimal": ",", "header": None}),
    "data/algerian_fires/Algerian_forest_fires_dataset_UPDATE.csv": (0, {"skiprows": [0, 125, 126, 170]}),
    "data/intel_lab/data_2004-03-04_to_08.txt.gz": (2, {"sep": " ", "header": None}),
    "data/links/grenoble.k7.gz": (1, {"skiprows": 1}),
    "data/nettalk/stress.csv": (0, {}),
    "data/noaa_weather/weather.csv.gz": (0, {}),
    "data/occupancy/datatest2.txt": (1, {"skiprows": 1, "header": None}),
    "data/room_occupancy/Occupancy_Estimation.csv": (2, {}),
    "data/sick_euthyroid/sick-euthyroid.data": (0, {"header": None, "na_values": "?"}),
    "data/suthaharan/multihop.csv": (0, {}),
    "data/weatherAUS/weatherAUS.csv.gz": (1, {}),
}


@pytest.mark.parametrize("name", DIALECTS)
def test_rows_types_and_means_agree_with_pandas(name, shared):
    times, options = DIALECTS[name]
    expected = pd.read_csv(shared / name, **options).dropna(how="all")

    report = inspect(shared / name)

    assert report.rows == len(expected)
    assert sum(column.type == "time" for column in report.columns) == times
    for column, (_, values) in zip(report.columns, expected.items(), strict=True):
        assert column.missing == values.isna().sum()
        assert column.mean == (pytest.approx(values.mean()) if values.dtype.kind in "if" else None)
    if "Algerian" in name:
        assert "line 171" in report.notes[-1]
